"""An example consumer: keeps one WAV file for each usable speaker of a stream.

    pip install aiomqtt
    python service/collect_speakers.py fire voices/

It collects what is labelled while it runs. Audio that it has not heard on the stream's own topics is read
from the recorder's file, or else fetched from the daemon's dashboard. A clustering's `labels` are the
authority for the window, so files are written afresh from them: that follows every correction. What has
left the window stays with its speaker, or with the one that it was merged into.
"""

import argparse
import asyncio
import base64
import hashlib
import json
import os
import re
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

import aiomqtt
import numpy as np

from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from streamclust.errors import AudioError

MAX_SEGMENTS = 5000  # the latest, whose audio is held in memory


class Collector:
    def __init__(self, folder, dashboard=None):
        self.folder, self.dashboard = folder, dashboard
        self.unlabelled = deque(maxlen=MAX_SEGMENTS)  # (the id as sent, samples)
        self.samples = {}  # by the id in the label, oldest first
        self.files = {}  # the ids in each speaker's file

    def on_audio(self, id, audio):
        self.unlabelled.append((id or hashlib.sha256(audio).hexdigest()[:16], decode(audio)))

    def on_label(self, label):
        for index, (id, samples) in enumerate(self.unlabelled):
            # Labels come in the order of their audio, but one may come twice.
            same_length = abs(len(samples) / SAMPLE_RATE - (label["duration"] or 0)) < 0.01
            if id == (label["sent_id"] or label["id"]) and same_length:
                del self.unlabelled[index]
                if label["status"] == "labelled":
                    self.samples[label["id"]] = samples
                break
        else:
            if label["status"] == "labelled" and label["id"] not in self.samples:
                self.samples[label["id"]] = self.fetch(label)
        if len(self.samples) > MAX_SEGMENTS:
            del self.samples[next(iter(self.samples))]

    def fetch(self, label):
        source = label["source"]
        with suppress(KeyError, OSError, AudioError):  # it has no file, or not on this machine
            whole = decode(Path(source["path"]).read_bytes())
            return whole[round(source["start"] * SAMPLE_RATE) : round(source["end"] * SAMPLE_RATE)]
        path = f"/streams/{quote(label['stream'], safe='')}/segments/{quote(label['id'], safe='')}.wav"
        token = os.environ.get("STREAMCLUST_HTTP_TOKEN")
        request = Request(
            self.dashboard + path, headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        with urlopen(request, timeout=10) as answer:
            return decode(answer.read())

    def on_clustering(self, clustering):
        labels, retired = clustering["labels"], clustering["retired"]
        # The speaker's own flag, not the window's: a good window can still hold a mixed cluster.
        usable = {each["speaker"] for each in clustering["speakers"] if each["usable"]}
        owners = {id: retired.get(speaker, speaker) for speaker, ids in self.files.items() for id in ids}
        owners |= {id: speaker if speaker in usable else None for id, speaker in labels.items()}
        files = {}
        for id in self.samples:
            if re.fullmatch(r"S\d+", owners.get(id) or ""):  # it becomes a file's name
                files.setdefault(owners[id], []).append(id)
        for speaker, ids in files.items():
            if ids != self.files.get(speaker):
                draft = self.folder / ".draft"
                draft.write_bytes(wav_bytes(np.concatenate([self.samples[id] for id in ids])))
                draft.replace(self.folder / f"{speaker}.wav")
        for speaker in self.files.keys() - files.keys():
            (self.folder / f"{speaker}.wav").unlink(missing_ok=True)
        self.files = files

    def on_message(self, kind, id, payload):
        if kind == "audio":
            self.on_audio(id, payload)
        elif kind == "segment":
            segment = json.loads(payload)
            id = segment.get("id")
            self.on_audio("" if id is None else str(id), base64.b64decode(segment["audio_base64"]))
        elif kind == "label":
            self.on_label(json.loads(payload))
        elif kind == "clustering":
            self.on_clustering(json.loads(payload))


async def collect(client, base, collector):
    async with client:
        await client.subscribe(
            [(f"{base}/{kind}", 1) for kind in ("audio/#", "segment", "label", "clustering")]
        )
        print("listening", flush=True)
        async for message in client.messages:
            kind, _, id = message.topic.value.removeprefix(f"{base}/").partition("/")
            try:
                collector.on_message(kind, id, bytes(message.payload))
            except (AudioError, AttributeError, KeyError, OSError, TypeError, ValueError) as error:
                print(f"skipped a message on {message.topic.value!r}: {error!r}", file=sys.stderr)


async def main(options):
    client = aiomqtt.Client(
        options.host, options.port, username=options.username, password=os.environ.get("STREAMCLUST_PASSWORD")
    )
    collector = Collector(options.folder, options.dashboard.rstrip("/"))
    while True:
        try:
            await collect(client, f"{options.prefix}/{options.stream}", collector)
        except aiomqtt.MqttError as error:
            print(f"waiting for the broker: {error}", file=sys.stderr)
            await asyncio.sleep(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stream")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--host", default="localhost")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--prefix", default="streamclust")
    parser.add_argument("--username")
    parser.add_argument("--dashboard", default="http://127.0.0.1:8080")
    arguments = parser.parse_args()
    arguments.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(arguments.folder.glob("*.wav")):
        parser.error(f"{arguments.folder} holds WAV files, which would be overwritten: name a new folder")
    with suppress(KeyboardInterrupt):
        asyncio.run(main(arguments))
