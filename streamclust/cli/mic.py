"""streamclust mic"""

import math
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.agent.settings import AgentSettings, BrokerSettings
from streamclust.cli.broker_options import with_broker_options
from streamclust.cli.options import (
    JsonOption,
    MethodOption,
    MinKOption,
    ModelOption,
    RecordMegabytesOption,
    RecordOption,
    StreamOption,
)
from streamclust.cli.terminal import complain, plain_console, printable
from streamclust.errors import InputError
from streamclust.stream.names import check_stream_name
from streamclust.stream.settings import DEFAULT_STREAM, StreamSettings

if TYPE_CHECKING:
    from streamclust.cli.live.conversation import Conversation
    from streamclust.stream.events import Event


@with_broker_options
def mic(
    context: typer.Context,
    broker: BrokerSettings,
    list_devices: Annotated[bool, typer.Option("--list-devices", help="Show the microphones.")] = False,
    device: Annotated[
        str | None, typer.Option(metavar="NUMBER|NAME", help="A microphone other than the system's default.")
    ] = None,
    ptt: Annotated[bool, typer.Option("--ptt", help="Space starts and ends each turn.")] = False,
    record: RecordOption = None,
    record_megabytes: RecordMegabytesOption = AgentSettings.record_megabytes,
    seconds: Annotated[
        float, typer.Option("--seconds", metavar="SECONDS", help="Stop after this much sound.")
    ] = math.inf,
    json: JsonOption = False,
    stream: StreamOption = DEFAULT_STREAM,
    method: MethodOption = StreamSettings.method,
    model: ModelOption = None,
    min_k: MinKOption = StreamSettings.min_k,
) -> None:
    """Label the voices at the microphone. A daemon does it if --broker is given."""
    from streamclust.sources.live.devices import choose, input_devices

    settings = StreamSettings(method=method, min_k=min_k)
    record_bytes = AgentSettings(record_megabytes=record_megabytes).record_bytes
    check_stream_name(stream)
    if not seconds > 0:
        raise InputError(f"--seconds must be more than 0, not {seconds:g}")
    if list_devices:
        for each in input_devices():
            note = ", the default" if each.default else ""
            typer.echo(printable(f"{each.number:>3}  {each.name} ({each.rate} Hz{note})"))
        return
    chosen = choose(input_devices(), device)

    from concurrent.futures import ThreadPoolExecutor

    from streamclust.agent.client import Client
    from streamclust.cli.live.conversation import Conversation
    from streamclust.cli.live.keys import talk_key
    from streamclust.cli.live.labellers import DaemonLabeller, LocalLabeller
    from streamclust.cli.live.lines import Lines
    from streamclust.cli.live.listening import full_screen, listen, notes_only
    from streamclust.model.folder import load_model
    from streamclust.sources.live.cutter import TurnCutter
    from streamclust.sources.live.keyed import KeyedCutter
    from streamclust.sources.live.microphone import Microphone
    from streamclust.sources.recording import SessionRecorder
    from streamclust.stream.engine import Stream

    loaded, title = load_model(model), f"microphone {chosen.name}, {chosen.rate / 1000:g} kHz"
    on_screen = plain_console().is_interactive and not json
    with ExitStack() as stack:
        key_pressed = stack.enter_context(talk_key(ptt))
        labeller: LocalLabeller | DaemonLabeller
        if _was_given(context, "broker"):
            labeller = DaemonLabeller(stream, stack.enter_context(Client(broker)))
            title += f", sent to {broker.url} as stream {stream}"
        else:
            background = stack.enter_context(ThreadPoolExecutor(1))
            labeller = LocalLabeller(Stream(stream, loaded, settings), background)
        recorder = stack.enter_context(closing(SessionRecorder(record, record_bytes))) if record else None
        title += f", recorded in {record}" if record else ""
        cutter = KeyedCutter(loaded.extractor) if ptt else TurnCutter(loaded)
        on_event = _print_json if json else None if on_screen else Lines()
        conversation = Conversation(stream, cutter, labeller, recorder, on_event)
        microphone = stack.enter_context(Microphone(chosen))
        try:
            with (full_screen if on_screen else notes_only)(conversation, title) as show:
                listen(microphone, conversation, key_pressed, seconds, show)
        finally:
            if not json:
                _summarise(conversation, stream, min_k)
            if microphone.dropouts:
                complain(f"the machine was too busy, and sound was lost {microphone.dropouts} time(s)")
    if conversation.meter.only_silence:
        if on_screen:  # the advice went with the screen
            complain(conversation.meter.advice)
        raise typer.Exit(1)


def _was_given(context: typer.Context, option: str) -> bool:
    source = context.get_parameter_source(option)
    return source is not None and source.name != "DEFAULT"


def _print_json(event: "Event") -> None:
    typer.echo(event.to_json().encode())


def _summarise(conversation: "Conversation", stream: str, min_k: float) -> None:
    from streamclust.cli.summary import print_summary

    if conversation.transcript.turns:
        print_summary(plain_console(), stream, conversation.transcript, min_k)
    else:
        typer.echo(f"No speech in {conversation.meter.seconds:.0f} s of sound.")
