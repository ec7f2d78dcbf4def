"""One speaker's voiceprint, turns and audio, in a folder.

Audio never comes through the broker, where more people may listen than may read the recording or open the
dashboard.
"""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from streamclust.agent.messages import Control, DaemonControl
from streamclust.agent.requester import DashboardClient, Requester
from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.cli.turn_table import TurnTable
from streamclust.dashboard.settings import is_loopback
from streamclust.errors import AudioError, BrokerError, InputError
from streamclust.sources.recording import is_recorded
from streamclust.stream.events import TurnEvent


def export_speaker(client: Requester, stream: str, speaker: str, out: Path) -> str:
    """Return what was written, in words."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already; give --out a new or empty folder")
    reply = client.request(stream, Control(action="export", speaker=speaker))
    assert reply.voiceprint
    audio = _Audio(client)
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

    def __init__(self, client: Requester) -> None:
        self.fault: str | None = None
        if isinstance(client, DashboardClient):
            self._dashboards = [client]
            return
        urls = [each.http for each in client.request_all(DaemonControl(action="locate")) if each.http]
        self._dashboards = [
            DashboardClient(url, None) for url in urls if is_loopback(urlsplit(url).hostname or "")
        ]
        if len(self._dashboards) < len(urls):
            self.fault = "--dashboard also fetches what the daemon has in memory"

    def of(self, turn: TurnEvent, recording: str | None) -> bytes | None:
        with suppress(OSError):
            if recording and is_recorded(Path(recording)):
                return Path(recording).read_bytes()
        path = f"/streams/{quote(turn.stream, safe='')}/segments/{quote(turn.id, safe='')}.wav"
        for dashboard in list(self._dashboards):
            try:
                wav = dashboard.fetch(path)
                if wav and abs(len(decode(wav)) / SAMPLE_RATE - turn.duration) < 1e-3:  # ids can be reused
                    return wav
            except (BrokerError, AudioError) as error:
                self.fault = str(error)
                self._dashboards.remove(dashboard)
        return None


def _private(path: Path) -> Path:
    path.touch(mode=0o600)
    return path
