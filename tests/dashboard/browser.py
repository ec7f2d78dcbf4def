"""The Chromium on PATH, headless, driven by Playwright."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tools.mosquitto import PATIENCE

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def open_page():
    """The block fails if a script does, or if the page breaks its own security policy."""
    if CHROMIUM is None:
        pytest.skip("needs chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
        browser.close()
    assert faults == []
