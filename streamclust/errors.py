"""The one tree of exceptions. Each message names the cause and is fit to show to a user."""


class StreamclustError(Exception):
    """Something that the user can put right."""


class AudioError(StreamclustError):
    """Audio that cannot be decoded, or is past a limit."""


class NoSpeechError(StreamclustError):
    """Audio that holds too little speech to tell a voice by."""

    def __init__(self, message: str = "no speech: only silence, tones or noise") -> None:
        super().__init__(message)


class ModelError(StreamclustError):
    """A model folder that is missing, damaged or does not fit."""


class TrainingError(StreamclustError):
    """Speech from which no model can be trained."""


class InputError(StreamclustError):
    """A name, message, session or setting that is not valid."""


class SpeakerError(StreamclustError):
    """A request about a speaker that cannot be carried out."""


class StateError(StreamclustError):
    """A state folder that is in use, damaged or does not fit."""


class BrokerError(StreamclustError):
    """A broker or daemon that cannot be reached, or that refuses."""


class DeviceError(StreamclustError):
    """A microphone that cannot be used."""


class MissingExtraError(StreamclustError):
    """A feature whose optional packages are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra: in a clone of streamclust, run pip install \".[{extra}]\""
        )
