"""The input devices that PortAudio knows."""

import sys
from dataclasses import dataclass
from typing import Any

from streamclust.errors import DeviceError

OTHER_DEVICES = "--list-devices shows what --device can choose"


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    rate: int  # Hz, the device's own
    channels: int
    default: bool


def portaudio() -> Any:
    """The sounddevice module, which cannot be imported without PortAudio."""
    try:
        import sounddevice
    except OSError as error:
        remedy = "brew install portaudio" if sys.platform == "darwin" else "sudo apt install libportaudio2"
        raise DeviceError(
            f"the microphone needs PortAudio ({error}): install it, as in '{remedy}'"
        ) from error
    return sounddevice


def input_devices() -> list[Device]:
    """At least one."""
    library = portaudio()
    devices = [
        Device(
            each["index"],
            each["name"],
            round(each["default_samplerate"]),
            each["max_input_channels"],
            default=each["index"] == library.default.device[0],
        )
        for each in library.query_devices()
        if each["max_input_channels"]
    ]
    if not devices:
        raise DeviceError(
            "no microphone was found: plug one in, and close any program that holds it. "
            "'streamclust demo' needs none"
        )
    return devices


def choose(devices: list[Device], wanted: str | None) -> Device:
    """By number, by name or by a part of one name. None is the system's default."""
    if wanted is None:
        found = [each for each in devices if each.default]
    elif wanted.strip().isdecimal():
        found = [each for each in devices if each.number == int(wanted)]
    else:
        name = wanted.strip().casefold()
        found = [each for each in devices if name in each.name.casefold()]
        found = [each for each in found if name == each.name.casefold()] or found
    if not found:
        missing = "no default microphone" if wanted is None else f"no microphone {wanted!r}"
        raise DeviceError(f"there is {missing}: {OTHER_DEVICES}")
    if len(found) > 1:
        choices = ", ".join(f"{each.number} ({each.name})" for each in found)
        raise DeviceError(f"{wanted!r} fits several microphones, so give a number: {choices}")
    return found[0]
