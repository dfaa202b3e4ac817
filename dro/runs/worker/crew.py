"""The worker's processes, shared fairly among the runs that are training."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress

from dro.files import home, write_json
from dro.runs.worker import tasks
from dro.runs.worker.pools import Cluster, Pool, Processes, cores, submit_with_retry

WARM_PROCESSES = 6


class Crew:
    def __init__(self) -> None:
        # The spare process lets a new run start at once, while a sweep's stacks fill the others.
        self.cpu = Processes(cores(), spare=1)
        self.accelerator = Processes(1)
        self.background = Processes(1, background=True)
        self._users = Counter[Pool]()
        for _ in range(min(self.cpu.slots, WARM_PROCESSES)):
            self.cpu.submit(tasks.find_device, "auto").add_done_callback(self._found)

    @contextmanager
    def hire(self, wanted: str, scheduler: str | None) -> Iterator[tuple[Pool, tuple[str, str]]]:
        """The pool that trains a run, and its device with that device's name."""
        if scheduler:
            with closing(Cluster(scheduler)) as cluster:
                kind, name = cluster.submit(tasks.find_device, wanted).result()
                yield cluster, (kind, f"{name} of a Dask cluster")
            return
        device = submit_with_retry(self.cpu, tasks.find_device, wanted).result()
        pool = self.cpu if device[0] == "cpu" else self.accelerator
        self._users[pool] += 1
        try:
            yield pool, device
        finally:
            self._users[pool] -= 1

    def share_of(self, pool: Pool) -> int:
        """How many stacks one run may have under way."""
        return max(1, pool.slots // max(1, self._users[pool]))

    @staticmethod
    def _found(device: Future[tuple[str, str]]) -> None:
        with suppress(Exception):  # A run that needs the device reports the cause.
            write_json(home() / "device.json", device.result()[1])
