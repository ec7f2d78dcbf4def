"""The engine run over what was recorded, with no broker and no clock: `replay`, `diarize` and `assess`."""
