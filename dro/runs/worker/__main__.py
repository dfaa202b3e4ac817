"""The detached worker: `python -m dro.runs.worker`. It takes runs from the queue, stays warm, then exits."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from dro.files import home, write_json
from dro.runs.launch import compute_code_version
from dro.runs.memory import keep_freed_buffers
from dro.runs.store import Run, queued_runs, store_lock, worker_lock

RUNS_AT_ONCE = 6
POLL_SECONDS = 0.02


def main() -> None:
    keep_freed_buffers()
    lock, version = worker_lock(), compute_code_version()
    with suppress(Timeout):
        lock.acquire(timeout=5, poll_interval=0.005)
        with suppress(OSError):
            write_json(home() / "worker.json", {"pid": os.getpid(), "version": version})
        _serve(home() / "worker.lock", float(os.environ.get("DRO_WORKER_IDLE_SECONDS", 600)))


def _serve(lock_file: Path, idle_timeout_seconds: float) -> None:
    # Imported only now, because whoever started the worker is waiting for it to take the lock.
    from dro.runs.worker.crew import Crew

    crew = Crew()
    from dro.runs.worker.conductor import conduct

    threads: dict[Run, threading.Thread] = {}
    busy_at = time.monotonic()
    while lock_file.exists():
        threads = {run: thread for run, thread in threads.items() if thread.is_alive()}
        for run in queued_runs():
            if run not in threads and sum(other.written_status.active for other in threads) < RUNS_AT_ONCE:
                threads[run] = threading.Thread(target=conduct, args=(run, crew), daemon=True)
                threads[run].start()
        if threads:
            busy_at = time.monotonic()
        elif time.monotonic() - busy_at > idle_timeout_seconds:
            with store_lock():
                if not queued_runs():
                    os._exit(0)  # Both locks go at once, so nobody queues a run for a worker that is leaving.
        time.sleep(POLL_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
