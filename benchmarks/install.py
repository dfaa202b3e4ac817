"""The wheel and `pip install git+file://…`, each in a new environment outside the checkout. Needs PyPI."""

import json
import os
import subprocess
import sys
import venv

from dro.files import home
from tests.browser.dashboard import Server, Tab, chromium
from tests.helpers import ROOT, stop_worker


def measure():
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home()], cwd=ROOT, check=True)
    options = {"cwd": home(), "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    for name, package in {"wheel": next(home().glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}.items():
        venv.create(home() / name, with_pip=True)
        scripts = home() / name / ("Scripts" if sys.platform == "win32" else "bin")
        subprocess.run([scripts / "pip", "install", "--quiet", "torch==2.13.0", package], check=True, **options)
        summary = json.loads(
            subprocess.check_output([scripts / "dro", "run", "ddxplus-simulated", "--json"], **options)
        )
        with (
            chromium() as browser,
            Server((scripts / "dro", "app", "--no-browser", "--port={port}"), **options) as server,
        ):
            tab = (
                Tab(browser, server)
                .open("results")
                .sees(summary["verdict"])
                .click("link", "Graph")
                .sees("of the prior")
            )
            yield name, f"run {summary['status']}; foreign requests and console errors: {len(tab.problems)}"
        stop_worker(home())
    subprocess.run(["git", "clone", "--quiet", ROOT, clone := home() / "clone"], check=True)
    options |= {
        "cwd": clone,
        "env": {name: value for name, value in options["env"].items() if not name.startswith("DRO_DATA")},
    }
    yield (
        "make test in a fresh clone, without downloads",
        subprocess.run(["make", "test"], capture_output=True, text=True, **options).stdout.splitlines()[-1],
    )
    with (
        Server(
            ("env", "STREAMLIT_SERVER_HEADLESS=true", "STREAMLIT_SERVER_PORT={port}", "make", "run"), **options
        ) as server,
        chromium() as browser,
    ):
        yield "make run", Tab(browser, server).open().sees("ready offline").page.title()
