"""streamclust demo"""

import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from streamclust.cli.http_options import HttpOption, HttpTokenOption, http_port
from streamclust.cli.options import MethodOption, MinKOption, ModelOption, SpeedOption
from streamclust.cli.terminal import plain_console
from streamclust.errors import BrokerError
from streamclust.sources.sample import SAMPLE, STREAM
from streamclust.stream.settings import StreamSettings

if TYPE_CHECKING:
    from streamclust.agent.client import Client
    from streamclust.cli.commentary import Commentary

_FREE_PORT = "127.0.0.1:0"  # a real daemon that starts meanwhile must find its own port free
_QUIET_SECONDS = 2.0  # longer than a pause between turns at the default speed


def demo(
    speed: SpeedOption = 12,
    method: MethodOption = StreamSettings.method,
    model: ModelOption = None,
    min_k: MinKOption = StreamSettings.min_k,
    http: HttpOption = _FREE_PORT,
    http_token_file: HttpTokenOption = None,
) -> None:
    """Watch a sample conversation being labelled over MQTT.

    It starts a broker, the daemon and its dashboard on loopback, and keeps nothing. When its output
    is not a terminal, it makes no pauses and ends by itself.
    """
    from streamclust.agent.client import Client
    from streamclust.agent.requester import TIMEOUT_SECONDS
    from streamclust.agent.settings import AgentSettings
    from streamclust.cli.commentary import Commentary
    from streamclust.cli.embedded import embedded_daemon
    from streamclust.cli.summary import print_summary
    from streamclust.model.folder import load_model

    settings = AgentSettings(StreamSettings(method=method, min_k=min_k), model, quiet_seconds=_QUIET_SECONDS)
    load_model(model)  # a bad one is named now, not after waiting for the daemon
    console, watched = plain_console(), sys.stdout.isatty()
    with (
        http_port(http, http_token_file) as page,
        embedded_daemon(settings, page) as broker,
        Client(broker) as client,
    ):
        client.require_daemon(wait=TIMEOUT_SECONDS)
        client.listen(STREAM, "label", "clustering")
        console.print(f"A broker and the daemon are running at {broker.url}.")
        if page:
            console.print(f"Watch and listen at {page.url}", style="bold")
        console.print("Sending a scripted conversation: synthetic voices through simulated radios.")
        console.print("The daemon gets only the audio. K is 1 when labels and people match one to one.\n")
        commentary = Commentary(console)
        _send_sample(client, commentary, speed if watched else 0)
        _await_last_clustering(client, commentary, TIMEOUT_SECONDS)
        console.print()
        print_summary(console, STREAM, commentary.transcript, min_k)
        console.print("The voices are synthetic, so this shows how it works, not how accurate it is.")
        if watched:
            with suppress(KeyboardInterrupt):
                if page:
                    console.print(f"\nSee it and hear it at {page.url}", style="bold")
                console.print("\nStill running; Ctrl-C stops it. To try your own audio, in another terminal:")
                console.print(f"  {sys.executable} -m streamclust send FILE --broker {broker.url}")
                threading.Event().wait()


def _send_sample(client: "Client", commentary: "Commentary", speed: float) -> None:
    from streamclust.cli.sending import await_label, paced
    from streamclust.sources.arrival import Arrival
    from streamclust.sources.session import read_session
    from streamclust.sources.table import TABLE_FILE, read_table

    script = (row["text"] for _, row in read_table(SAMPLE / TABLE_FILE))
    for item, words in zip(paced(read_session(SAMPLE, STREAM), speed), script, strict=True):
        if isinstance(item, Arrival):
            client.send(item.stream, item.segment)
            commentary.turn(await_label(client, item, commentary.other), item.speaker, words)
        else:
            commentary.turn(item, None, words)


def _await_last_clustering(client: "Client", commentary: "Commentary", timeout: float) -> None:
    transcript = commentary.transcript
    labelled = {turn.label.id for turn in transcript.turns if turn.label.status == "labelled"}
    while labelled.difference(transcript.clustering.labels if transcript.clustering else ()):
        if (event := client.next_event(timeout)) is None:
            raise BrokerError(f"the daemon sent no last clustering in {timeout:g} s")
        commentary.other(event)
