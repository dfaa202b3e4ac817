"""Killing things at random moments. The tests take a few kills, and the benchmark command fifty."""

import random
import time
from collections import Counter
from contextlib import suppress

import psutil

from dro.experiment import preset
from dro.runs.store import all_runs
from dro.runs.submission import resume, submit
from dro.runs.views.results import results_of
from tests.helpers import completed, is_gone, until, worker_processes

SWEEP = preset("ddxplus-simulated").experiment.changed(
    training={"seeds": 3, "alpha": [0.3, 0.6, 0.9], "references": False}
)


def kill_at_random(home, kills, seed=0):
    """Every run must end with the figures of an undisturbed one. Returns the states that the kills left."""
    chance, states = random.Random(seed), Counter()
    expected = completed(submit(SWEEP)).summary["results"]
    for _ in range(kills):
        run = submit(SWEEP)
        time.sleep(chance.uniform(0, 3))
        processes = until(lambda: worker_processes(home))
        victim = chance.choice([processes[0], chance.choice(processes)])
        with suppress(psutil.NoSuchProcess):
            victim.kill()
        if victim is processes[0]:
            until(lambda processes=processes: all(map(is_gone, processes)))
        until(lambda run=run: not run.status.active)
        states[run.status.state.value] += 1
        if run.status.state != "finished":
            assert "killed" in run.status.cause, run.status
            resume(run)
            completed(run)
    for run in all_runs():
        assert run.summary["results"] == expected and len(results_of(run).models) == run.record.models
    return states
