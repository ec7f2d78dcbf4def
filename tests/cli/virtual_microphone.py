"""`streamclust mic` in a process of its own, on real PortAudio, with a file for a sound card."""

import ctypes.util
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from streamclust.audio.limits import SAMPLE_RATE

DEVICE_RATE = 44_100  # what PortAudio takes for the own rate of a device that accepts any
PATIENCE = 180  # seconds


class VirtualMicrophone:
    """The file is read as fast as it is asked for, and as it is: at another rate it would be gibberish."""

    def __init__(self, home):
        if sys.platform != "linux" or not ctypes.util.find_library("portaudio"):
            pytest.skip("needs ALSA and PortAudio")
        self.home, self.sound, self._processes = home, home / "sound.raw", []
        # As the whole of ALSA's configuration, so that the machine's own devices are never opened.
        self.configuration = home / "asound.conf"
        device = f'type file slave.pcm {{ type null }} file "/dev/null" infile "{self.sound}" format "raw"'
        self.configuration.write_text(f"pcm.default {{ {device} }}\npcm.headset {{ {device} }}\n")
        self.play(np.zeros(SAMPLE_RATE))

    def play(self, samples):
        """On the second of two channels. Past the end the last block repeats, so silence follows."""
        sound = signal.resample_poly(np.pad(samples, (0, SAMPLE_RATE)), DEVICE_RATE, SAMPLE_RATE)
        stereo = np.column_stack([np.zeros_like(sound), sound])
        np.rint(stereo * 32767).astype("<i2").tofile(self.sound)
        return len(samples) / SAMPLE_RATE

    def start(self, *options, env=None, **streams):
        command = [sys.executable, "-m", "streamclust", "mic", *map(str, options)]
        own = {"HOME": str(self.home), "ALSA_CONFIG_PATH": str(self.configuration), "PYTHONUTF8": "1"}
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | streams
        self._processes.append(
            subprocess.Popen(command, env=os.environ | own | (env or {}), text=True, **streams)
        )
        return self._processes[-1]

    def run(self, *options, env=None):
        process = self.start(*options, env=env)
        out, err = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(options, process.returncode, out, err)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
