"""What recorders really deliver, from their messages through the engine."""

import subprocess

import numpy as np
import pytest

from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import read_call_message
from streamclust.stream.engine import Stream
from streamclust.training.codecs import scrambled
from tests.sources.recorders import START, ffmpeg, hiss, message, metadata, require_ffmpeg
from tests.synthetic import conversation, turn

KNOWN_TURNS = 8
FRESH = KNOWN_TURNS  # a turn that the stream has not heard
FIRE = Talkgroups.parse(["fire=101,102"])


class Talkgroup:
    """A stream that has heard three people."""

    def __init__(self):
        self.stream, self._calls = Stream("fire"), 0
        first = [self.hear(samples)[0].id for _, samples in conversation(3, KNOWN_TURNS)][:3]
        labels = self.stream.recluster().labels
        self.speakers = [labels[id] for id in first]
        assert len(set(self.speakers)) == 3

    def hear(self, audio, positions=(0,), **changes):
        self._calls += 1
        call = metadata(positions, **{"start_time": START + 60 * self._calls, **changes})
        payload = message(call, audio if isinstance(audio, bytes) else wav_bytes(audio))
        return [self.stream.add(item.segment) for item in read_call_message(payload, "radio/audio", FIRE)]


@pytest.fixture
def talkgroup():
    return Talkgroup()


def tone(hertz, seconds):
    return 0.7 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE)


def garble(seconds):
    """Encrypted bits as a vocoder plays them: a new random pitch, spectrum and level every 20 ms."""
    rng, clock = np.random.default_rng(0), np.arange(160) / SAMPLE_RATE
    frames = []
    for _ in range(round(seconds * 50)):
        pitch = rng.uniform(70, 400)
        harmonics = np.arange(pitch, 3700, pitch)[:, None]
        phases = 2 * np.pi * (harmonics * clock + rng.random(harmonics.shape))
        frame = (rng.lognormal(0, 1, harmonics.shape) * np.sin(phases)).sum(axis=0)
        frames.append(frame / frame.std() * rng.uniform(0.02, 0.2))
    return np.concatenate(frames)


def codec2_garble():
    if b"libcodec2" not in subprocess.run([require_ffmpeg(), "-decoders"], capture_output=True).stdout:
        pytest.skip("needs an ffmpeg with libcodec2")
    return scrambled(6, np.random.default_rng(99))


NOT_SPEECH = {
    "no length": lambda: np.zeros(0),
    "0.04 s blip": lambda: turn(0, FRESH)[8000:8320],
    "full-length silence": lambda: np.zeros(30 * SAMPLE_RATE),
    "open squelch": lambda: hiss(10),
    "unflagged encryption, codec2": codec2_garble,
    "unflagged encryption, harmonic vocoder": lambda: garble(6),
    "a sine tone": lambda: tone(1000, 3),
    "paging tones alone": lambda: np.concatenate([tone(600, 1), tone(950, 3)]) + 0.1 * hiss(4),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_what_is_not_speech_gets_no_speaker_and_the_stream_carries_on(talkgroup, kind):
    (label,) = talkgroup.hear(NOT_SPEECH[kind]())
    assert (label.status, label.speaker, label.confidence) == ("no_speech", None, None)
    assert label.reason
    assert talkgroup.hear(turn(1, FRESH))[0].speaker == talkgroup.speakers[1]


@pytest.mark.parametrize("voice", range(3))
def test_quiet_speech_after_loud_paging_tones_gets_its_speaker(talkgroup, voice):
    speech = turn(voice, FRESH)
    quiet = 0.05 * speech / np.abs(speech).max()
    (label,) = talkgroup.hear(np.concatenate([tone(600, 1), tone(950, 3), quiet]))
    assert label.speaker == talkgroup.speakers[voice]
    assert 2 < label.speech_seconds < 4.3


def test_two_radios_that_the_recorder_lists_get_a_speaker_each(talkgroup):
    labels = talkgroup.hear(np.concatenate([turn(0, FRESH), turn(1, FRESH)]), positions=[0, 4])
    assert [label.speaker for label in labels] == talkgroup.speakers[:2]
    assert [(label.source.start, label.radio_id) for label in labels] == [(0, "7001"), (4, "7002")]


def test_two_radios_joined_in_one_transmission_do_not_join_their_speakers(talkgroup):
    for number in range(FRESH, FRESH + 3):
        (label,) = talkgroup.hear(np.concatenate([turn(0, number), turn(1, number)]))
        assert label.status == "labelled"
    talkgroup.stream.recluster()
    assert [talkgroup.hear(turn(voice, FRESH + 3))[0].speaker for voice in range(3)] == talkgroup.speakers


def test_the_radio_id_is_echoed_and_never_taken_for_the_speaker(talkgroup):
    labels = [talkgroup.hear(turn(voice, FRESH), radios=[55])[0] for voice in (0, 1)]
    assert [(label.speaker, label.radio_id) for label in labels] == [
        (id, "55") for id in talkgroup.speakers[:2]
    ]
    radios = {speaker.speaker: speaker.radios for speaker in talkgroup.stream.recluster().speakers}
    assert radios[talkgroup.speakers[0]] == ["7001", "55"]


def test_a_call_that_comes_twice_and_late_changes_nothing_the_second_time(talkgroup):
    first, again = (talkgroup.hear(turn(0, FRESH), start_time=START - 600)[0] for _ in range(2))
    assert (again.id, again.speaker) == (first.id, talkgroup.speakers[0])
    assert talkgroup.stream.waiting == 1


def test_one_dispatch_from_several_sites_and_talkgroups_counts_once(talkgroup, tmp_path):
    dispatch = turn(0, FRESH)
    (original,) = talkgroup.hear(dispatch)
    other_site = 0.6 * dispatch[1234:] + 0.03 * hiss(4)[1234:]
    copies = [
        *talkgroup.hear(dispatch, talkgroup=102),
        *talkgroup.hear(other_site, short_name="north", freq=852000000),
        *talkgroup.hear(ffmpeg(dispatch, "-ar", "16000", "-b:a", "32k", to=tmp_path / "call.m4a")),
    ]
    assert [(copy.status, copy.speaker) for copy in copies] == [("duplicate", original.speaker)] * 3
    assert talkgroup.stream.waiting == 1


def unfinalised(samples):
    wav = wav_bytes(samples)
    return wav[:4] + bytes(4) + wav[8:40] + bytes(4) + wav[44:]


FORMS = {
    "clean": wav_bytes,
    "stereo": lambda samples: ffmpeg(samples, "-ac", "2", "-ar", "44100", "-f", "wav"),
    "one side of stereo": lambda samples: ffmpeg(samples, "-af", "pan=stereo|c1=c0", "-f", "wav"),
    "192 kHz": lambda samples: ffmpeg(samples, "-ar", "192000", "-f", "wav"),
    "quiet": lambda samples: wav_bytes(samples * 0.01),
    "offset": lambda samples: wav_bytes(samples * 0.5 + 0.3),
    "unfinalised": unfinalised,
    "piped WAV": lambda samples: ffmpeg(samples, "-f", "wav"),
    "piped FLAC": lambda samples: ffmpeg(samples, "-f", "flac"),
    "piped variable-rate MP3": lambda samples: ffmpeg(samples, "-q:a", "4", "-f", "mp3"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_speaker_of_the_clean_one(talkgroup, form):
    labels = [talkgroup.hear(FORMS[form](turn(voice, FRESH)))[0] for voice in range(3)]
    assert [(label.status, label.speaker) for label in labels] == [
        ("labelled", id) for id in talkgroup.speakers
    ]
    assert [label.duration for label in labels] == pytest.approx([4] * 3, abs=0.25)
