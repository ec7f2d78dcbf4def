"""Sound from an input device, at the working rate."""

import atexit
import queue
import sys
import threading
from contextlib import suppress
from typing import Any, Self

import av
import numpy as np
from numpy.typing import NDArray

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.errors import DeviceError
from streamclust.sources.live.devices import OTHER_DEVICES, Device, portaudio

STALL_SECONDS = 5.0  # without any data, after which the device counts as gone
_CHUNK_SECONDS = 0.1
_BACKLOG_CHUNKS = 600  # a minute, which outlasts any wait for a broker
_LATENCY_SECONDS = 0.2  # asked of the device, so that a busy machine drops nothing
_POLL_SECONDS = 0.01


def silence_advice() -> str:
    """For a device that gives nothing but zeros, as no live microphone does."""
    if sys.platform == "darwin":
        return (
            "The microphone gives only silence. Allow this terminal in System Settings > Privacy & Security "
            "> Microphone and start it again, or unmute the microphone."
        )
    return f"The microphone gives only silence. Unmute it, here or in the sound settings; {OTHER_DEVICES}."


class Microphone:
    """Use it in a `with` block. A thread empties the device, so that slow work on a turn loses no sound."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.dropouts = 0  # times that the device had to throw sound away
        self._library = portaudio()
        # An interface with two inputs often has its microphone on just one, so both are mixed.
        self._channels = min(device.channels, 2)
        # 16 bits, so that a recording holds exactly what was labelled.
        self._resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
        self._chunks: queue.Queue[NDArray[np.int16] | None] = queue.Queue(_BACKLOG_CHUNKS)
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        try:
            stream = self._library.InputStream(
                self.device.rate,
                device=self.device.number,
                channels=self._channels,
                dtype="int16",
                latency=_LATENCY_SECONDS,
            )
            stream.start()
        except self._library.PortAudioError as error:
            raise DeviceError(
                f"the microphone {self.device.name!r} cannot be opened ({error.args[0]}): "
                f"close any program that holds it; {OTHER_DEVICES}"
            ) from error
        self._reader = threading.Thread(target=self._drain, args=(stream,), daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._reader.join(1)
        if self._reader.is_alive():  # the driver hangs, and so would shutting PortAudio down
            atexit.unregister(self._library._exit_handler)

    def read(self) -> Samples:
        """The next tenth of a second or so. Raises DeviceError if the device has gone."""
        chunk = None
        with suppress(queue.Empty):
            chunk = self._chunks.get(timeout=STALL_SECONDS)
        if chunk is None:
            raise DeviceError(
                f"the microphone {self.device.name!r} stopped giving sound: "
                f"plug it in again and restart; {OTHER_DEVICES}"
            )
        layout = "mono" if self._channels == 1 else "stereo"
        frame = av.AudioFrame.from_ndarray(chunk.reshape(1, -1), "s16", layout)
        frame.sample_rate = self.device.rate
        parts = [each.to_ndarray()[0] for each in self._resampler.resample(frame)]
        return np.concatenate([np.zeros(0), *parts], dtype=np.float32) / 32768

    def _drain(self, stream: Any) -> None:
        """It reads only what is there: a read that waits on an unplugged device may never return."""
        blocks: list[NDArray[np.int16]] = []
        try:
            while not self._closing.is_set():
                if not (available := stream.read_available):
                    self._closing.wait(_POLL_SECONDS)
                    continue
                block, overflowed = stream.read(available)
                self.dropouts += overflowed
                blocks.append(block)
                if sum(map(len, blocks)) >= _CHUNK_SECONDS * self.device.rate:
                    self._hand_over(np.concatenate(blocks))
                    blocks = []
        except self._library.PortAudioError:
            self._hand_over(None)
        finally:
            stream.close()

    def _hand_over(self, chunk: NDArray[np.int16] | None) -> None:
        while not self._closing.is_set():
            with suppress(queue.Full):
                return self._chunks.put(chunk, timeout=_CHUNK_SECONDS)
