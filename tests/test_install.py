"""The built wheel, unpacked outside the checkout. The benchmark `install` also fetches its dependencies anew."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from urllib.request import urlopen

import psutil
from hatchling.builders.wheel import WheelBuilder

from tests.browser.dashboard import Server
from tests.helpers import ROOT


def test_the_wheel_runs_and_serves_privately_from_anywhere(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    assert (site / "dro/dashboard/.streamlit/config.toml").read_bytes() == (
        ROOT / ".streamlit/config.toml"
    ).read_bytes()
    assert len(list(site.glob("dro/dashboard/pages/*.py"))) == 8
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    script = "import dro, sys; from dro import cli; print(dro.__file__, file=sys.stderr); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "run", "dg-generated", "--json"], capture_output=True, text=True, **options
    )
    assert done.stderr.startswith(str(site)) and json.loads(done.stdout)["status"] == "finished"
    with Server(**options) as server, urlopen(server.address) as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        assert {each.laddr.ip for each in psutil.Process(server.process.pid).net_connections()} == {"127.0.0.1"}


def test_plain_streamlit_serves_on_loopback_only():
    command = (sys.executable, "-m", "streamlit", "run", "app.py", "--server.port={port}", "--server.headless=true")
    with Server(command, cwd=ROOT) as server:
        assert {each.laddr.ip for each in psutil.Process(server.process.pid).net_connections()} == {"127.0.0.1"}


def test_every_dependency_is_pinned():
    ranges = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = (ROOT / "requirements.txt").read_text().split()
    assert {re.split("[<>]", each)[0] for each in ranges} == {each.split("==")[0] for each in pins}


def test_the_first_page_needs_neither_torch_nor_pandas():
    script = "import app, sys, dro.ui.runs, dro.ui.offline; print({'torch', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "set()"


def test_predicting_needs_no_torch(binary_run, patients_file):
    script = (
        "import dro, sys, dro.ui.clinic.story, dro.ui.results.tail, dro.ui.results.learning; "
        "print(len(dro.predict(*sys.argv[1:])), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, binary_run.id, patients_file]).split() == [
        b"900",
        b"False",
    ]
