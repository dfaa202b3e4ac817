import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import dro
from dro.groups.study import study_of
from dro.runs.launch import ensure_worker
from dro.runs.progress import progress
from dro.runs.store import all_runs
from dro.runs.submission import delete_runs, resume, submit
from tests.helpers import completed, experiment, is_gone, stop_worker, until, worker_processes
from tests.runs.storm import SWEEP, kill_at_random

LONG = SWEEP.changed(training={"epochs": 5_000})
QUICK = experiment(preset="dg-generated", training={"objectives": [], "seeds": 2, "epochs": 3, "references": False})


def test_a_double_click_is_one_run_which_reports_progress_lets_others_pass_and_cancels():
    with ThreadPoolExecutor(4) as clicks:
        (run,) = set(clicks.map(submit, [LONG] * 4))
    until(lambda: progress(run).curves)
    assert 0 < progress(run).done < 1 and dro.run(QUICK)["status"] == "finished" and run.status.state == "running"
    run.cancel()
    until(lambda: not run.ticket.exists())
    assert run.status.state == "cancelled"
    resume(run)
    until(lambda: run.status.state == "running")
    delete_runs([run])
    assert dro.run(QUICK)["status"] == "finished" and not run.folder.exists()


def test_a_killed_worker_fails_its_run_and_resuming_keeps_whole_stacks(empty_home):
    run = submit(SWEEP.changed(training={"seeds": 6}))
    first = run.stack_file(until(run.finished_stacks)[0])
    stop_worker(empty_home)
    written = first.stat().st_mtime_ns
    assert run.status.state == "failed" and "killed" in run.status.cause
    resume(run)
    assert completed(run).summary["models"] == 78 and first.stat().st_mtime_ns == written


def test_kills_at_random_moments_lose_nothing(empty_home):
    kill_at_random(empty_home, 2, seed=1)
    undisturbed, *disturbed = reversed(all_runs())
    assert [run.summary["results"] for run in disturbed] == [undisturbed.summary["results"]] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on file size")
def test_a_disk_without_room_fails_the_run_and_an_idle_worker_leaves(empty_home, monkeypatch):
    monkeypatch.setenv("DRO_WORKER_IDLE_SECONDS", "5")
    study_of(QUICK).check()  # Now, so that the worker does not tire of waiting.
    ensure_worker()
    worker = until(lambda: worker_processes(empty_home))[0]
    worker.rlimit(psutil.RLIMIT_FSIZE, (5_000, psutil.RLIM_INFINITY))
    run = submit(QUICK)
    until(lambda: not run.status.active)
    assert run.status.state == "failed" and "could not be saved" in run.status.cause
    assert not list(empty_home.rglob("*.part"))
    worker.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    resume(run)
    completed(run)
    processes = worker_processes(empty_home)
    until(lambda: all(map(is_gone, processes)))
    assert len(processes) > 1
