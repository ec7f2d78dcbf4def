"""Folders of speakers, read into memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.errors import AudioError, InputError, TrainingError
from streamclust.sources.session import labelled_files
from streamclust.sources.voice_folders import files_by_voice
from streamclust.stream.names import name_key
from streamclust.training.workers import Workers

Corpus: TypeAlias = dict[str, list[Samples]]  # each speaker's recordings, as float16

_SECONDS_PER_SPEAKER = 300  # more adds memory and little else
_LONGEST_FILE_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Speech:
    clean: Corpus  # to go through simulated radios
    as_is: Corpus  # radio audio already

    @property
    def speakers(self) -> list[str]:
        return sorted(self.clean.keys() | self.as_is.keys())

    def seconds(self, speaker: str) -> float:
        return sum(map(len, self.clean.get(speaker, []) + self.as_is.get(speaker, []))) / SAMPLE_RATE

    def of(self, speakers: Collection[str]) -> "Speech":
        corpora = self.clean, self.as_is
        return Speech(*({name: each[name] for name in each if name in speakers} for each in corpora))


def read_corpus(folders: Sequence[Path], workers: Workers) -> Corpus:
    """From folders of speakers, or from sessions that name theirs. One name in two places is one person."""
    if not folders:
        return {}
    files: dict[str, list[Path]] = {}
    for folder in folders:
        try:
            found = labelled_files(folder) or files_by_voice(folder)
        except InputError as error:
            raise TrainingError(str(error)) from error
        for name, paths in found.items():
            files.setdefault(name_key(name), []).extend(paths)
    recordings = workers.map("Reading speech", _read_speaker, files.values(), len(files))
    return {name: heard for name, heard in zip(files, recordings, strict=True) if heard}


def _read_speaker(paths: list[Path]) -> list[Samples]:
    recordings: list[Samples] = []
    room = _SECONDS_PER_SPEAKER * SAMPLE_RATE
    # A fixed shuffle, so that the cap leaves a sample of all the speaker's sessions and not just the first.
    for index in np.random.default_rng(0).permutation(len(paths)):
        try:
            samples = decode(paths[index].read_bytes(), _LONGEST_FILE_SECONDS)[:room]
        except (AudioError, OSError) as error:
            raise TrainingError(f"{paths[index]}: {error}") from error
        if len(samples) >= SAMPLE_RATE // 2 and samples.any():
            recordings.append((samples / np.abs(samples).max()).astype(np.float16))
            room -= len(samples)
        if room < SAMPLE_RATE:
            break
    return recordings
