"""`streamclust serve`: the daemon."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from streamclust.agent.settings import AgentSettings, BrokerSettings, DaemonSettings, Shard, default_state
from streamclust.cli.broker_options import with_broker_options
from streamclust.cli.http_options import HttpOption, HttpTokenOption, UploadKeyOption, http_port, upload_key
from streamclust.cli.options import (
    GroupOption,
    IgnoreOption,
    MethodOption,
    MinKOption,
    MinMatchOption,
    ModelOption,
    RecordMegabytesOption,
    RecordOption,
    SystemOption,
    TimeZoneOption,
    WindowOption,
)
from streamclust.dashboard.settings import DEFAULT_ADDRESS
from streamclust.errors import InputError
from streamclust.stream.settings import StreamSettings

_OPTION_GROUPS = {
    "The broker": "broker prefix username password_file ca_file cert_file key_file home_assistant",
    "Radio recorders": "upload_key_file trunk_recorder watch backfill group ignore system time_zone",
    "Labelling": "model method window min_k min_match quiet_seconds",
    "What is stored": "state forget_after_days history_turns record record_megabytes",
    "The dashboard": "http http_token_file",
    "Many streams": "max_streams shard instance",
}


class ServeCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """typer groups options only in its rich help, which is slow to load."""
        rows = {param.name: param.get_help_record(ctx) for param in self.get_params(ctx)}
        for title, names in _OPTION_GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([rows.pop(name) for name in names.split()])
        with formatter.section("Other options"):
            formatter.write_dl(rows.values())


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class LogLevel(StrEnum):
    INFO = "info"
    WARNING = "warning"


@with_broker_options
def serve(
    broker: BrokerSettings,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where speakers are remembered.", show_default=str(default_state())),
    ] = None,
    home_assistant: Annotated[
        bool, typer.Option("--home-assistant", help="Announce each stream to Home Assistant.")
    ] = False,
    upload_key_file: UploadKeyOption = None,
    trunk_recorder: Annotated[
        str | None,
        typer.Option(
            metavar="TOPIC", help="Take calls from trunk-recorder's MQTT plugin, at this base topic."
        ),
    ] = None,
    watch: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read the calls that a recorder writes here.")
    ] = None,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="With --watch, also read the calls that are there already.")
    ] = False,
    group: GroupOption = None,
    ignore: IgnoreOption = None,
    system: SystemOption = None,
    time_zone: TimeZoneOption = None,
    record: RecordOption = None,
    record_megabytes: RecordMegabytesOption = AgentSettings.record_megabytes,
    http: HttpOption = DEFAULT_ADDRESS,
    http_token_file: HttpTokenOption = None,
    model: ModelOption = None,
    method: MethodOption = StreamSettings.method,
    window: WindowOption = StreamSettings.window,
    min_k: MinKOption = StreamSettings.min_k,
    min_match: MinMatchOption = StreamSettings.min_match,
    forget_after_days: Annotated[
        float,
        typer.Option(
            metavar="DAYS", help="Unnamed speakers are forgotten after this much silence; inf for never."
        ),
    ] = StreamSettings.forget_after_days,
    history_turns: Annotated[
        int, typer.Option(metavar="COUNT", help="How many turns the history keeps, over all streams.")
    ] = AgentSettings.history_turns,
    quiet_seconds: Annotated[
        float, typer.Option(metavar="SECONDS", help="Re-cluster a stream this long after its traffic stops.")
    ] = AgentSettings.quiet_seconds,
    max_streams: Annotated[
        int, typer.Option(metavar="COUNT", help="How many streams may be in memory at once.")
    ] = AgentSettings.max_streams,
    shard: Annotated[
        str, typer.Option(metavar="NUMBER/COUNT", help="This instance's share of the streams, as in 2/3.")
    ] = str(Shard()),
    instance: Annotated[
        str | None, typer.Option(metavar="NAME", help="Names the status topic and the broker's session.")
    ] = None,
    log_format: Annotated[LogFormat, typer.Option(help="key=value pairs, or JSON.")] = LogFormat.TEXT,
    log_level: Annotated[LogLevel, typer.Option(help="At info, every event has a line.")] = LogLevel.INFO,
) -> None:
    """Label the audio that arrives over MQTT, by upload or in a folder, until stopped."""
    stream = StreamSettings(
        method=method, window=window, min_k=min_k, min_match=min_match, forget_after_days=forget_after_days
    )
    agent = AgentSettings(
        stream,
        model=model,
        state=state or default_state(),
        record=record,
        record_megabytes=record_megabytes,
        shard=Shard.parse(shard),
        max_streams=max_streams,
        quiet_seconds=quiet_seconds,
        history_turns=history_turns,
    )
    settings = DaemonSettings(
        broker,
        agent,
        instance=instance,
        home_assistant=home_assistant,
        trunk_recorder=trunk_recorder,
        watch=watch,
        backfill=backfill,
        group=tuple(group or ()),
        ignore=tuple(ignore or ()),
        system=tuple(system or ()),
        time_zone=time_zone,
    )
    from streamclust.agent.process import run_until_signalled
    from streamclust.cli.dashboard import dashboard

    with http_port(http, http_token_file) as port:
        key = upload_key(upload_key_file, port)
        if not (broker.enabled or watch or key):
            raise InputError("with --broker off no audio can arrive: give --upload-key-file or --watch")
        beside = dashboard(port, settings, key)
        run_until_signalled(settings, log_level.upper(), log_json=log_format is LogFormat.JSON, beside=beside)
