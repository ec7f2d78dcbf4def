"""Short ways to talk to a stream in synthetic voices."""

from streamclust import Segment, Stream, StreamSettings
from tests.synthetic import turn


def new_stream(**settings):
    return Stream("fire", settings=StreamSettings(**settings))


def segment(voice, number, **fields):
    """Its id begins with the voice."""
    return Segment(turn(voice, number), f"{voice}/{number}", **fields)


def talk(stream, voices, numbers, **fields):
    """Feed the voices' turns in rotation, end on a clustering, and return every event."""
    segments = [segment(voice, number, **fields) for number in numbers for voice in voices]
    return [event for each in segments for event in stream.feed(each)] + [stream.recluster()]


def speaker_of(stream, voice):
    """The one speaker that all the voice's segments have in the latest clustering."""
    (speaker,) = {speaker for id, speaker in stream.clustering.labels.items() if id.startswith(f"{voice}/")}
    return speaker


def save(stream, store):
    for key, record in stream.take_changes().items():
        if record is None:
            del store[key]
        else:
            store[key] = record
    return store


def restarted(stream, store=None):
    return Stream.restore(
        stream.name, stream.model, stream.settings, save(stream, {} if store is None else store)
    )
