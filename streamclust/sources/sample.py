"""The conversation of synthetic voices that ships with the package."""

from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "sample"
STREAM = "sample"
