import os

import pytest

from dro.files import home
from tests.browser.dashboard import CHROMIUM, Server, Tab, chromium


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def server():
    with Server() as started:
        yield started


@pytest.fixture
def tab(browser, server):
    for path in (home() / "draft.json", *home("drafts").iterdir()):
        path.unlink(missing_ok=True)
    opened = Tab(browser, server)
    yield opened
    opened.page.close()
    assert not opened.problems
