"""Made-up tables, and waiting for the worker."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from dro.experiment import Experiment

ROOT = Path(__file__).parents[1]


def patients(rows=900, seed=0):
    """One in six is ill, more often when old or a smoker. Pressure follows age, and weight follows sex."""
    random = np.random.default_rng(seed)
    age, woman, smoker = random.integers(20, 90, rows), random.random(rows) < 0.5, random.random(rows) < 0.3
    risk = 1 / (1 + np.exp(2.4 - (age - 55) / 16 - smoker))
    return pd.DataFrame(
        {
            "age": age,
            "sex": np.where(woman, "Women", "Men"),
            "site": random.choice(["East", "North", "South", "West"], rows),
            "smoker": np.where(smoker, "yes", "no"),
            "pressure": (100 + 0.6 * age + random.normal(0, 4, rows)).round(1),
            "weight": (85 - 15 * woman + random.normal(0, 3, rows)).round(1),
            "outcome": np.where(random.random(rows) < risk, "ill", "well"),
        }
    )


def experiment(**keys):
    return Experiment.from_dict(keys)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def completed(run):
    """The run, once the worker has nothing left to add to it."""
    until(lambda: not run.ticket.exists(), 600)
    assert run.status.state == "finished", run.status.cause
    return run


def trained(**keys):
    from dro.runs.submission import submit

    return completed(submit(experiment(**keys)))


def worker_processes(home):
    """The worker of a store, then its children."""
    with suppress(FileNotFoundError, psutil.Error):
        worker = psutil.Process(json.loads((home / "worker.json").read_text())["pid"])
        if "dro.runs.worker" in worker.cmdline():
            return [worker, *worker.children(recursive=True)]
    return []


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def stop_worker(home):
    """Kills the worker alone, and checks that its children follow."""
    processes = worker_processes(home)
    for worker in processes[:1]:
        worker.kill()
    until(lambda: all(map(is_gone, processes)))


@contextmanager
def mock_server(files, error_status=404):
    """A server on loopback: its address, and the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path in files else error_status)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()
