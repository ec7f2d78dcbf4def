"""`streamclust people`: manages those whom every stream looks for, through the daemon."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamclust.cli.asking import (
    AudioFiles,
    Daemon,
    JsonLines,
    enrolling,
    print_json,
    print_table,
    with_daemon_options,
)
from streamclust.cli.speakers import InStream
from streamclust.cli.terminal import complain
from streamclust.errors import InputError, SpeakerError
from streamclust.stream.settings import DEFAULT_STREAM

if TYPE_CHECKING:
    from streamclust.model.model import Model
    from streamclust.stream.people import People

people = typer.Typer(help="Enrol people once, and have every stream look for them.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]


@people.command("list")
@with_daemon_options
def list_people(daemon: Daemon, as_json: JsonLines = False) -> None:
    """Show every person."""
    _ask(daemon, as_json, action="list")


@people.command()
@with_daemon_options
def enrol(daemon: Daemon, name: Name, files: AudioFiles, as_json: JsonLines = False) -> None:
    """Learn a person's voice from recordings, or more of it."""
    with enrolling(files) as audio:
        _ask(daemon, as_json, action="enrol", name=name, audio_base64=audio)


@people.command()
@with_daemon_options
def add(
    daemon: Daemon,
    name: Name,
    speaker: Annotated[
        str, typer.Option("--speaker", metavar="SPEAKER", help="An id such as S3, or a name.")
    ],
    stream: InStream = DEFAULT_STREAM,
    as_json: JsonLines = False,
) -> None:
    """Learn a person's voice from a stream's speaker."""
    _ask(daemon, as_json, action="add", name=name, stream=stream, speaker=speaker)


@people.command()
@with_daemon_options
def rename(
    daemon: Daemon,
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    as_json: JsonLines = False,
) -> None:
    """Give a person another name, on every stream."""
    _ask(daemon, as_json, action="rename", name=name, to=new_name)


@people.command()
@with_daemon_options
def forget(daemon: Daemon, name: Name, as_json: JsonLines = False) -> None:
    """Remove a person, and their matches on every stream. The speakers stay, without the name."""
    _ask(daemon, as_json, action="forget", name=name)


@people.command()
@with_daemon_options
def share(daemon: Daemon) -> None:
    """Have several instances pass their people on to each other, as after adding one."""
    from streamclust.agent.messages import PeopleControl

    with daemon.connected() as client:
        client.request_all(PeopleControl(action="share"))


def read_people(folder: Path, model: "Model") -> "People":
    """From `<folder>/<name>/<audio files>`."""
    from streamclust.sources.voice_folders import files_by_voice
    from streamclust.stream.people import People

    found = People(model)
    for name, files in files_by_voice(folder).items():
        with enrolling(files) as audio:
            try:
                found.enrol(name, audio)
            except SpeakerError as error:
                if str(error).startswith("recording "):
                    raise
                raise InputError(f"{folder / name}: {error}") from error
    return found


def _ask(daemon: Daemon, as_json: bool, /, **fields: Any) -> None:
    from streamclust.agent.messages import PeopleControl, build

    control = build(PeopleControl, fields)
    with daemon.connected() as client:
        replies = client.request_all(control)
    everyone = {each.name: each for reply in replies for each in reply.people or ()}
    known_to = Counter(each.name for reply in replies for each in reply.people or ())
    if missing := [name for name in everyone if known_to[name] < len(replies)]:
        complain(f"not every instance knows {', '.join(missing)}: run streamclust people share")
    if as_json:
        print_json(everyone.values())
    elif everyone:
        rows = [(each.name, each.enrolments, f"{each.seconds:.0f}") for each in everyone.values()]
        print_table(("Person", "Enrolments", "Seconds"), rows, numbers=("Enrolments", "Seconds"))
    else:
        print("There are no people. streamclust people enrol adds one.")
