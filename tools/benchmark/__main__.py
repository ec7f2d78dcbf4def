"""Measure streamclust's speed, and its accuracy and CPU time beside other diarizers'.

    python -m tools.benchmark SESSIONS_DIR SPEECH_DIR ONNX_FILE [--only PART,...]

SESSIONS_DIR is the yardstick's. It needs the `dev` and `benchmark` extras, mosquitto, Chromium and an
idle machine.
"""

import argparse
import compileall
import os
import platform
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

import streamclust
from tools.benchmark import history, interfaces, load, peers, start, window


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("sessions", "speech", "onnx"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", default="peers,assess,cpu,start,interfaces,window,load,history")
    args = parser.parse_args()
    parts = {
        "peers": lambda: peers.accuracy(args.sessions, args.onnx),
        "assess": lambda: peers.assessed(args.sessions, args.onnx),
        "cpu": lambda: peers.cpu(args.sessions, args.onnx),
        "start": lambda: start.measure(args.sessions),
        "interfaces": lambda: interfaces.measure(args.speech),
        "window": lambda: window.measure(args.speech),
        "load": lambda: load.measure(args.speech),
        "history": history.measure,
    }
    blas = next((each.get("architecture") for each in threadpool_info() if each["user_api"] == "blas"), None)
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, BLAS for {blas}"
    )
    # As pip does for users. In a checkout, each process might otherwise be timed compiling the source.
    compileall.compile_dir(streamclust.__path__[0], quiet=1)
    with threadpool_limits(1):
        for name in args.only.split(","):
            print(f"\n{name}")
            for line in parts[name]():
                print(line, flush=True)


if __name__ == "__main__":
    main()
