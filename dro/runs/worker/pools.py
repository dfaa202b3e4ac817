"""Where stacks are trained: local processes or a Dask cluster, behind one interface."""

import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, InvalidStateError, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import psutil

from dro.errors import UserError
from dro.runs.memory import keep_freed_buffers

BYTES_A_PROCESS = 1e9
MAX_PROCESS_COUNT = 32
CGROUP_MEMORY_PATHS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
CONNECT_TIMEOUT_SECONDS = 10


def cores() -> int:
    """Return the number of training processes: one a core, within the machine's or the container's limits."""
    import joblib

    core_count = joblib.cpu_count(only_physical_cores=True)
    return max(1, min(int(core_count), MAX_PROCESS_COUNT, int(_get_memory_limit() / BYTES_A_PROCESS)))


def _get_memory_limit() -> int:
    limits = [int(psutil.virtual_memory().total)]
    for path in CGROUP_MEMORY_PATHS:
        with suppress(OSError, ValueError):  # There is no such control group, or its limit is "max".
            limits.append(int(path.read_text()))
    return min(limits)


class Pool(Protocol):
    slots: int
    local: bool
    """Whether its tasks can see the run's folder."""

    def share(self, value: Any) -> Any:
        """A handle that stands for `value` in a task's arguments."""

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def retry(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Submit a task again after its process was killed."""


class Processes:
    """Started on demand, and replaced if one is killed."""

    local = True

    def __init__(self, slots: int, *, spare: int = 0, background: bool = False) -> None:
        self.slots, self._size, self._background = slots, slots + spare, background
        self._lock, self._executor = threading.Lock(), self._start()

    def share(self, value: Any) -> Any:
        return value

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._lock:
            try:
                return self._executor.submit(task, *arguments)
            except BrokenExecutor:
                self._executor = self._start()
                return self._executor.submit(task, *arguments)

    def retry(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Use a process of its own, so that a task that kills its process cannot fail other tasks a second time."""
        executor = self._start()
        future = executor.submit(task, *arguments)
        future.add_done_callback(lambda _: threading.Thread(target=executor.shutdown, daemon=True).start())
        return future

    def _start(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._size, context, initializer=_prepare, initargs=(self._background,))


class Cluster:
    """A Dask cluster. The scheduler keeps what is shared, so a worker that dies loses nothing."""

    local = False

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UserError("A Dask cluster needs the `dask` extra: pip install '.[dask]'.") from None
        # The client's own timeout does not cover a server that accepts the connection and never replies.
        connector = ThreadPoolExecutor(1)
        connection = connector.submit(Client, address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        connector.shutdown(wait=False)
        try:
            self._client = connection.result(CONNECT_TIMEOUT_SECONDS + 2)
            self._client.wait_for_workers(1, timeout=30)
        except Exception as error:  # Another protocol's reply can raise anything in Dask's decoder.
            raise UserError(f"No Dask scheduler with a worker answers at {address!r}.") from error
        self.slots = sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)

    def share(self, value: Any) -> Any:
        return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = self._executor.submit(task, *arguments)
        return future

    retry = submit

    def close(self) -> None:
        self._client.close()


def _prepare(background: bool) -> None:
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    keep_freed_buffers()
    for module in () if background else ("dro.training.loop", "dro.evaluation.scores", "dro.runs.worker.tasks"):
        import_module(module)
    # Clicks come before training, and training before the reference models.
    if sys.platform == "win32":
        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS if background else psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(19 if background else 10)


def _leave_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)


def submit_with_retry(pool: Pool, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Submit `task`, and once more if a killed process breaks the pool before it finishes."""
    result: Future[Any] = Future()

    def forward_result(attempt: Future[Any], may_retry: bool = False) -> None:
        if result.cancelled():
            return
        with suppress(InvalidStateError):  # The caller cancelled it just now.
            try:
                result.set_result(attempt.result())
            except Exception as error:
                if may_retry and isinstance(error, BrokenExecutor):
                    pool.retry(task, *arguments).add_done_callback(forward_result)
                else:
                    result.set_exception(error)

    first_attempt = pool.submit(task, *arguments)
    first_attempt.add_done_callback(partial(forward_result, may_retry=True))
    result.add_done_callback(lambda _: first_attempt.cancel())
    return result
