import os
import re
import shutil
import signal
from contextlib import contextmanager
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from foundry_gh.web.server import serving
from tests.harness.agent import until
from tests.web.invented import open_engine

expect.set_options(timeout=60_000)


# Not for the session: while Playwright is open, no other test in the process can run an event loop.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def checked_page(browser):
    """Fails the test on an error in the script, on anything that the page's policy blocks, or on another host."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def page(browser):
    with checked_page(browser) as page:
        yield page


class Web:
    """`foundry web`, as a process of its own."""

    def __init__(self, foundry):
        self._foundry, self._command = foundry, None

    def start(self, *arguments):
        self._command = command = self._foundry.start("web", *arguments)
        printed = until(lambda: command.printed() or command.printed(1))
        return re.search(r"http://\S+", printed)[0]

    def stop(self):
        if command := self._command:
            self._command = None
            os.kill(command.pid, signal.SIGTERM)
            result = command.wait()
            assert (result.code, result.err) == (0, "")


@pytest.fixture
def web(foundry):
    web = Web(foundry)
    yield web
    web.stop()


@pytest.fixture
def engine(tmp_path):
    return open_engine(tmp_path / "home")


@pytest.fixture
def link(engine):
    with serving(partial(open_engine, engine.settings.home), 0) as link:
        yield link
