"""Runs survive an outdated worker, a killed process, an interrupted caller and an unusable environment."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import dro
from dro import files
from dro.data import uploads
from dro.runs import api
from dro.runs.launch import compute_code_version, ensure_worker
from dro.runs.submission import delete_runs, submit
from dro.runs.worker import pools
from tests.helpers import experiment, is_gone, until, worker_processes

QUICK = experiment(preset="dg-generated", training={"objectives": [], "seeds": 2, "epochs": 3, "references": False})


def test_a_worker_that_loaded_other_code_is_replaced(empty_home):
    ensure_worker()
    outdated = until(lambda: worker_processes(empty_home))[0]
    path = empty_home / "worker.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": "0.1.0+00000000"}))
    run = api.find_run(dro.run(QUICK)["run"])
    assert is_gone(outdated)
    assert run.record.versions["dro-workbench"] == compute_code_version()


def test_interrupting_the_second_caller_leaves_the_run_active():
    def interrupt(_):
        raise KeyboardInterrupt

    run = submit(slow := QUICK.changed(training={"epochs": 10_000, "seeds": 20}))
    with pytest.raises(KeyboardInterrupt):
        dro.run(slow, on_progress=interrupt)
    assert run.status.active
    delete_runs([run])
    with pytest.raises(api.RunFailedError, match="It was deleted"):
        api.wait_for(run)


def test_a_task_whose_process_is_killed_is_tried_once_more(tmp_path):
    source = f"import os; os.path.exists(path := {str(tmp_path / 'attempted')!r}) or (os.mkdir(path), os._exit(1))"
    pool = pools.Processes(1, background=True)
    assert pools.submit_with_retry(pool, exec, source, {}).result(60) is None
    assert (tmp_path / "attempted").exists()


def test_a_scheduler_that_never_answers_gives_a_message(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(dro.UserError, match="No Dask scheduler"):
        pools.Cluster(f"tcp://127.0.0.1:{server.getsockname()[1]}")


def test_a_memory_quota_limits_the_process_count(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1500000000\n")
    monkeypatch.setattr(pools, "CGROUP_MEMORY_PATHS", (tmp_path / "memory.max",))
    assert pools.cores() == 1


def test_an_unwritable_home_gives_a_message(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DRO_HOME", str(tmp_path / "file/home"))
    with pytest.raises(dro.UserError, match="Set DRO_HOME to a writable directory"):
        dro.run(QUICK)


def test_replacing_a_file_that_a_reader_holds_is_retried(tmp_path, monkeypatch):
    replace, errors = Path.replace, [PermissionError(), PermissionError()]

    def replace_unless_shared(source, target):
        if errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_shared)
    files.write_json(tmp_path / "status.json", 1)
    assert files.read_json(tmp_path / "status.json") == 1


def test_only_a_dead_process_loses_its_partial_upload(empty_home):
    process = subprocess.Popen([sys.executable, "-c", ""])
    process.wait()
    for process_id in (process.pid, os.getpid()):
        (files.home("uploads") / f".{process_id}-0.part").write_text("patient rows")
    uploads.keep("table.csv", b"a,b\n1,2\n")
    assert [path.name for path in empty_home.rglob("*.part")] == [f".{os.getpid()}-0.part"]
