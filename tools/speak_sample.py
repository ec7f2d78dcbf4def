"""Speak the sample's script with synthetic voices: the first of two steps, before make_sample.py.

    pip install kokoro-onnx huggingface_hub
    npm pack kokoro-js && tar xzf kokoro-js-*.tgz      # for package/voices
    python tools/speak_sample.py package/voices CLEAN_DIR

The model is Kokoro-82M (Apache-2.0). Each line becomes CLEAN_DIR/<number>-<call sign>.wav.
Lines that are there already are kept.
"""

import argparse
import wave
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from kokoro_onnx.tokenizer import Tokenizer

SCRIPT = Path(__file__).with_name("sample_script.txt")
RATE = 24_000  # Hz
STYLE_WIDTH = 256
SPEED = 1.1
VOICES = {
    "Dispatch": "af_heart",
    "Engine 4": "am_michael",
    "Ladder 2": "bm_george",
    "Battalion 1": "am_onyx",
    "Medic 7": "bf_emma",
    "Rescue 9": "af_jessica",
    "Engine 11": "am_puck",
}


def speak_script(voices: Path, out: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    session, tokenizer = onnxruntime.InferenceSession(model, options), Tokenizer()
    out.mkdir(parents=True, exist_ok=True)
    for number, line in enumerate(SCRIPT.read_text().splitlines(), 1):
        call_sign, text = line.split(": ", 1)
        path, voice = out / f"{number:03d}-{call_sign}.wav", VOICES[call_sign]
        if path.exists():
            continue
        ids = tokenizer.tokenize(tokenizer.phonemize(text, "en-gb" if voice.startswith("b") else "en-us"))
        styles = np.fromfile(voices / f"{voice}.bin", np.float32).reshape(-1, STYLE_WIDTH)
        inputs = {"input_ids": [[0, *ids, 0]], "style": styles[[len(ids)]], "speed": np.float32([SPEED])}
        speech = session.run(None, inputs)[0].ravel()
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((np.clip(speech, -1, 1) * 32767).astype(np.int16).tobytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("voices", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    speak_script(arguments.voices, arguments.out)
