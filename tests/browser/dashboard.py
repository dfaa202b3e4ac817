"""A real server and a real Chromium, for the tests and the benchmarks."""

import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import psutil
from playwright.sync_api import sync_playwright

from tests.helpers import until

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_SETTLED = """() => document.querySelector('[data-test-script-state=notRunning] .heading')
    && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """`dro app`, unless another command is given; `{port}` stands for a free port."""

    def __init__(self, command=(sys.executable, "-m", "dro.cli", "app", "--no-browser", "--port={port}"), **options):
        self.port, self._command, self._options = free_port(), command, options
        self.address = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        command = [str(part).replace("{port}", str(self.port)) for part in self._command]
        self.process = subprocess.Popen(command, **{"stdout": subprocess.DEVNULL} | self._options)
        until(self._answers)
        return self

    def __exit__(self, *_):
        for child in psutil.Process(self.process.pid).children() if "make" in self._command else ():
            child.kill()
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def _answers(self):
        assert self.process.poll() is None, "The server stopped."
        with suppress(OSError), urlopen(f"{self.address}/_stcore/health"):
            return True
        return False


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


class Tab:
    """One browser tab. `problems` collects console errors and requests to any other address."""

    def __init__(self, browser, server, size=(1280, 720), scheme="light", **options):
        self.page = browser.new_page(viewport={"width": size[0], "height": size[1]}, color_scheme=scheme, **options)
        self.address, self.problems = server.address, []
        self.page.set_default_timeout(90_000)
        self.page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", self._note_if_foreign)

    def open(self, path=""):
        self.page.goto(f"{self.address}/{path}")
        return self.settled()

    def settled(self):
        self.page.wait_for_timeout(150)
        self.page.wait_for_function(_SETTLED)
        assert "Something went wrong" not in self.text, self.text
        return self

    def control(self, role, name, nth=0):
        return self.page.get_by_role(role, name=name, exact=True).filter(visible=True).nth(nth)

    def click(self, role, name, nth=0):
        self.control(role, name, nth).click()
        return self.settled()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).first.click()
        return self.click("option", option)

    def upload(self, name, content):
        self.page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})
        return self

    def download(self, name):
        with self.page.expect_download() as download:
            self.control("button", name).click()
        return download.value.path()

    def sees(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for()
        return self

    @property
    def text(self):
        return self.page.inner_text("body").replace("\u2060", "")

    def _note_if_foreign(self, request):
        if not request.url.startswith((f"{self.address}/", "data:", "blob:")):
            self.problems.append(request.url)
