"""Starting the detached worker."""

import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from dro.errors import UserError
from dro.files import home, read_json, saving
from dro.runs.store import queued_runs, store_lock, worker_is_alive
from dro.version import __version__

WORKER_MODULE = "dro.runs.worker"
TERMINATION_TIMEOUT_SECONDS = 10
_ENVIRONMENT = {
    # One process a core, so one thread each.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


def compute_code_version() -> str:
    """Return the product's version followed by a hash of the package's source as it is on disk now."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        with suppress(FileNotFoundError):  # An upgrade is replacing it.
            digest.update(path.read_bytes())
    return f"{__version__}+{digest.hexdigest()[:8]}"


def ensure_worker(*, replace_outdated: bool = False) -> None:
    """Return once a worker holds its lock. It stays warm for a while, so calling early saves the user time.

    With `replace_outdated`, a worker that loaded other code is replaced, and its queued runs continue in the new one.
    """
    with saving(), store_lock():
        if not worker_is_alive():
            for run in queued_runs():
                if run.written_status.active:  # It failed with the last worker; only the user resumes it.
                    run.ticket.unlink()
            _start_worker()
        elif replace_outdated and (worker := _find_outdated_worker()):
            _stop_worker(worker)
            _start_worker()


def _find_outdated_worker() -> psutil.Process | None:
    # A worker that could not write its description, as on a full disk, is left running.
    with suppress(UserError, psutil.Error):
        description = read_json(home() / "worker.json")
        process = psutil.Process(description["pid"])
        if description.get("version") != compute_code_version() and WORKER_MODULE in process.cmdline():
            return process
    return None


def _stop_worker(worker: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        worker.kill()
    deadline = time.monotonic() + TERMINATION_TIMEOUT_SECONDS
    while worker_is_alive():
        if time.monotonic() > deadline:
            raise UserError(f"The worker of another version (process {worker.pid}) does not stop. End it by hand.")
        time.sleep(0.01)


def _start_worker() -> None:
    log_path = home() / "worker.log"
    python_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    with log_path.open("wb") as log_file:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", WORKER_MODULE],
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            cwd=home(),
            env=os.environ | _ENVIRONMENT | {"DRO_HOME": str(home()), "PYTHONPATH": python_path},
            # Not a new session: Linux gives each its own share of the CPU, whatever its priority.
            process_group=0,
            creationflags=flags,
        )
    while not worker_is_alive():
        if process.poll() is not None:
            raise UserError(f"The training process could not start. See {log_path}.")
        time.sleep(0.02)


def automatic_device() -> str | None:
    """The name of the device that `auto` takes, once a worker has looked."""
    try:
        return str(read_json(home() / "device.json"))
    except UserError:
        return None
