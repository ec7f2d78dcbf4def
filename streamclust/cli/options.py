"""Options that several commands share. Their defaults live with the settings that they fill."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from streamclust.clustering.method import Method

_SLOWEST = 0.01  # times real time


def _speed(times: float) -> float:
    if times and not times >= _SLOWEST:
        raise typer.BadParameter(f"must be 0, or at least {_SLOWEST}")
    return times


def model_folder(given: str) -> Path:
    from streamclust.model.folder import MANIFEST, SHIPPED

    # A user's own model of that name goes first: taking another would migrate the daemon's state.
    return SHIPPED if given == "default" and not Path(given, MANIFEST).exists() else Path(given)


def _time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise typer.BadParameter(f"{name!r} is not a known zone, such as America/Chicago") from None


MethodOption = Annotated[Method, typer.Option("--method", help="How segments are grouped by speaker.")]
ModelOption = Annotated[
    Path | None,
    typer.Option(
        "--model",
        metavar="MODEL_DIR",
        parser=model_folder,
        help="A folder that train wrote, or 'default' for the shipped model.",
    ),
]
WindowOption = Annotated[
    int,
    typer.Option(
        "--window", metavar="SEGMENTS", help="How many recent segments a re-clustering can correct."
    ),
]
MinKOption = Annotated[
    float,
    typer.Option(
        "--min-k",
        metavar="K",
        help="Call labels usable only if K, their quality from 0 to 1, very likely reaches this.",
    ),
]
MinMatchOption = Annotated[
    float,
    typer.Option(
        "--min-match", metavar="P", help="The probability from which a voice is verified as a person."
    ),
]
StreamOption = Annotated[
    str, typer.Option("--stream", metavar="NAME", help="Stream to use for files that name none.")
]
GroupOption = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="STREAM=TALKGROUP,...",
        help="Put talkgroups into one stream, as in fire=101,county:102. Repeatable.",
    ),
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore", metavar="TALKGROUP,...", help="Skip talkgroups, as in 900,county:901. Repeatable."
    ),
]
SystemOption = Annotated[
    list[str] | None,
    typer.Option(
        "--system",
        metavar="NAME=SITE,...",
        help="Join the sites of one radio system, as in county=north,south. Repeatable.",
    ),
]
TimeZoneOption = Annotated[
    ZoneInfo | None,
    typer.Option(
        "--time-zone",
        metavar="ZONE",
        parser=_time_zone,
        help="The zone of the times in a recorder's file names, as in America/Chicago.",
    ),
]
RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="DIR", help="Keep the audio, as a session that replay reads."),
]
RecordMegabytesOption = Annotated[
    float,
    typer.Option(
        "--record-megabytes", metavar="MB", help="Past this size the oldest recorded audio is removed."
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print the events as JSON, one a line, and nothing else.")
]
SpeedOption = Annotated[
    float, typer.Option("--speed", metavar="X", callback=_speed, help="Times real time; 0 for no pauses.")
]
