"""Audio that is sorted by who speaks: `<folder>/<name>/**/<audio files>`."""

from pathlib import Path

from streamclust.audio.decode import AUDIO_SUFFIXES
from streamclust.errors import InputError


def files_by_voice(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*/**/*")):
        parts = path.relative_to(folder).parts
        if path.suffix[1:].lower() in AUDIO_SUFFIXES and not any(part.startswith(".") for part in parts):
            files.setdefault(parts[0], []).append(path)
    if not files:
        raise InputError(f"{folder}: no audio files in the layout <speaker>/<audio files>")
    return files
