"""Outside programs that tests need. A test that asks for one is skipped where it is missing."""

import shutil

import pytest


def ffmpeg():
    return shutil.which("ffmpeg") or pytest.skip("needs ffmpeg on the PATH")
