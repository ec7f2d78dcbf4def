"""An example: puts names on a transcriber's output for one call.

    whisper CALL.wav --output_format json
    streamclust history --json --since 1h | python service/name_transcript.py CALL.json

The transcript has `segments`, each with `start`, `end` and `text`. Its file is named like the call's audio.
"""

import json
import re
import sys
from pathlib import Path


def is_of(turn, name):
    """By the recorder's file or, where the call came without one, by trunk-recorder's name for it."""
    if path := turn["source"].get("path"):
        return Path(path).stem == name
    return turn["call"] == re.sub(r"\.\d+|-call_\d+$", "", name)


def speaker_of(words, turns):
    """By the turn that holds most of their time. A speaker that is not usable gets a question mark."""

    def overlap(turn):
        return min(words["end"], turn["source"]["end"]) - max(words["start"], turn["source"]["start"])

    turn = max(turns, key=overlap, default=None)
    if turn is None or overlap(turn) <= 0:
        return "?"
    return (turn["name"] or turn["speaker"]) + ("" if turn["usable"] else "?")


if __name__ == "__main__":
    transcript = Path(sys.argv[1])
    events = map(json.loads, sys.stdin)
    turns = [event for event in events if event["type"] == "turn" and is_of(event, transcript.stem)]
    for words in json.loads(transcript.read_bytes())["segments"]:
        print(f"{speaker_of(words, turns)}: {words['text'].strip()}")
