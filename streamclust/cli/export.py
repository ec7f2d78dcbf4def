"""One speaker's voiceprint, turns and audio, in a folder.

Audio never comes through the broker, where more people may listen than may read the recording or open the
dashboard.
"""

import urllib.request
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from streamclust.agent.client import TIMEOUT_SECONDS, Client
from streamclust.agent.messages import Control, DaemonControl
from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.cli.secrets import read_secret
from streamclust.cli.turn_table import TurnTable
from streamclust.dashboard.settings import TOKEN_VARIABLE, is_loopback
from streamclust.errors import AudioError, InputError
from streamclust.sources.recording import is_recorded
from streamclust.stream.events import TurnEvent


def export_speaker(
    client: Client, stream: str, speaker: str, out: Path, dashboard: str | None, token_file: Path | None
) -> str:
    """Return what was written, in words."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already; give --out a new or empty folder")
    reply = client.request(stream, Control(action="export", speaker=speaker))
    assert reply.voiceprint
    audio = _Audio(client, dashboard, token_file)
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    _private(out / "voiceprint.json").write_text(reply.voiceprint.to_json() + "\n")
    turns = kept = 0
    with _private(out / "turns.csv").open("w", encoding="utf-8", newline="") as file:
        table = TurnTable(file, "file")
        query = DaemonControl(action="history", stream=stream, speaker=reply.speaker, recordings=True)
        for turn, recording in client.history(query):
            wav, name = audio.of(turn, recording), f"{turn.sequence:010d}.wav"
            if wav:
                _private(out / name).write_bytes(wav)
            table.write(turn, file=name if wav else None)
            turns, kept = turns + 1, kept + bool(wav)
    why = f" ({audio.fault or 'serve --record keeps more'})" if kept < turns else ""
    return f"Wrote the voiceprint of {reply.speaker} and {turns:,} turns to {out}; {kept:,} have audio{why}."


class _Audio:
    """What a reply names is trusted only so far: a recording's own files, and a dashboard on this machine."""

    def __init__(self, client: Client, dashboard: str | None, token_file: Path | None) -> None:
        self.fault: str | None = None
        token = read_secret(token_file, TOKEN_VARIABLE) if dashboard else None
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        located = (
            [dashboard]
            if dashboard
            else [each.http for each in client.request_all(DaemonControl(action="locate"))]
        )
        self._urls = [
            url.rstrip("/")
            for url in located
            if url and (dashboard or is_loopback(urlsplit(url).hostname or ""))
        ]
        if not all(url.startswith(("http://", "https://")) for url in self._urls):
            raise InputError("--dashboard must be an address such as http://127.0.0.1:8080")
        self._open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

    def of(self, turn: TurnEvent, recording: str | None) -> bytes | None:
        with suppress(OSError):
            if recording and is_recorded(Path(recording)):
                return Path(recording).read_bytes()
        path = f"/streams/{quote(turn.stream, safe='')}/segments/{quote(turn.id, safe='')}.wav"
        for url in list(self._urls):
            try:
                with self._open(
                    urllib.request.Request(url + path, headers=self._headers), None, TIMEOUT_SECONDS
                ) as answer:
                    wav: bytes = answer.read()
                if (
                    abs(len(decode(wav)) / SAMPLE_RATE - turn.duration) < 1e-3
                ):  # an id may have been used again
                    return wav
            except (OSError, AudioError) as error:
                if getattr(error, "code", None) != 404:
                    self.fault = (
                        f"{url}: {error}; --dashboard and --http-token-file reach one that has a token"
                    )
                    self._urls.remove(url)
        return None


def _private(path: Path) -> Path:
    path.touch(mode=0o600)
    return path
