"""A dashboard beside an agent in the test's own process, and a page in headless Chromium."""

import pytest

from tests.dashboard.browser import open_page
from tests.dashboard.site import running_site


@pytest.fixture
async def site():
    async with running_site() as site:
        yield site


@pytest.fixture
def page():
    with open_page() as page:
        yield page
