"""Clocks and a memory gauge."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

import dro
from dro.files import home
from tests.helpers import worker_processes


def seconds(action, *arguments, **keywords):
    started = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - started


def warm_worker():
    """With every core's process started, as after a minute on the Start page."""
    dro.run(dro.Experiment.from_dict({"preset": "ddxplus-simulated", "training": {"epochs": 20, "references": False}}))


@contextmanager
def peak_memory(*also):
    """A list that ends up holding the most gigabytes that new commands, the worker and `also` held together.

    On Linux, pages that they share count once.
    """
    peak, done, others = [0.0], threading.Event(), set(psutil.Process().children()) - set(also)

    def watch():
        while not done.wait(0.2):
            with suppress(psutil.Error):
                processes = {*(set(psutil.Process().children()) - others), *worker_processes(home())}
                sizes = (process.memory_full_info() for process in processes if process.status() != "zombie")
                peak[0] = max(peak[0], sum(getattr(size, "pss", size.rss) for size in sizes) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()
