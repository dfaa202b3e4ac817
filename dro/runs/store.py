"""The run store: one folder a run under `DRO_HOME`.

Every file is replaced atomically and has one writer at a time, so readers take no lock. Changes that span files
(submitting, resuming, deleting, the worker leaving) hold `store_lock`.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dro.errors import UserError
from dro.experiment import Experiment
from dro.files import home, read_json, saving, stored, write_json
from dro.runs.migrations import migrate_record
from dro.runs.records import FORMAT, Plan, Record, State, Status

RECENT = 200
_ENDED_EARLY = (State.CANCELLED, State.FAILED)
_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{8}")
_STOPPED = "The training process stopped before the end: it was killed, or the machine was shut down."
_FULL = "The disk is full."


def store_lock() -> FileLock:
    return FileLock(home() / "store.lock", is_singleton=True)


def worker_lock() -> FileLock:
    """Held by the worker for as long as it lives."""
    return FileLock(home() / "worker.lock")


def worker_is_alive() -> bool:
    with saving(), store_lock():  # So that one asker does not take another for the worker.
        try:
            with worker_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def created(self) -> datetime:
        return datetime.strptime(self.id[:15], "%Y%m%d-%H%M%S")

    @property
    def ticket(self) -> Path:
        """Exists while the worker has something to do for this run."""
        return self.folder.parent.parent / "queue" / self.id

    @property
    def cancelled(self) -> bool:
        return (self.folder / "cancel").exists() or not self.folder.exists()

    @cached_property
    def record(self) -> Record:
        with stored(self.folder / "run.json") as path:
            keys = read_json(path)
            if keys["format"] > FORMAT:
                raise UserError(
                    f"Run {self.id} is in format {keys['format']}, and this version reads up to {FORMAT}. "
                    "Upgrade DRO Workbench to open it."
                )
            return Record.model_validate(migrate_record(keys))

    @property
    def summary(self) -> dict[str, Any]:
        return dict(read_json(self.folder / "summary.json"))

    @cached_property
    def plan(self) -> Plan:
        with stored(self.folder / "plan.json") as path:
            return Plan.model_validate_json(path.read_bytes())

    @property
    def planned(self) -> bool:
        return (self.folder / "plan.json").exists()

    @property
    def label(self) -> dict[str, str]:
        """What a list of runs needs: the name, and whether the run is an oracle's."""
        try:
            return dict(read_json(self.folder / "label.json"))
        except UserError:
            return {"name": self.id}

    @property
    def name(self) -> str:
        return self.label["name"]

    def rename(self, name: str) -> None:
        with saving():
            write_json(self.folder / "label.json", self.label | {"name": " ".join(name.split())[:120] or self.id})

    @property
    def status(self) -> Status:
        """A run that should be active but has no worker has failed, even if that could not be written down."""
        status = self.written_status
        if not self.folder.exists():
            return Status(State.CANCELLED, "It was deleted.")
        if status.active and self.cancelled:
            return Status(State.CANCELLED)
        if status.active and not (self.ticket.exists() and worker_is_alive()):
            status = self.written_status  # It may have ended just now.
            if status.active:
                return Status(State.FAILED, _FULL if shutil.disk_usage(self.folder).free < 1e6 else _STOPPED)
        return status

    @property
    def written_status(self) -> Status:
        try:
            with stored(self.folder / "status.json") as path:
                keys = read_json(path)
                return Status(**keys | {"state": State(keys["state"])})
        except UserError as error:
            return Status(State.FAILED, str(error))

    def write_status(self, status: Status) -> None:
        write_json(self.folder / "status.json", asdict(status))

    def stack_file(self, number: int) -> Path:
        return self.folder / "stacks" / f"{number}.safetensors"

    def finished_stacks(self) -> tuple[int, ...]:
        return tuple(sorted(int(path.stem) for path in self.folder.glob("stacks/*.safetensors")))

    @property
    def has_all_stacks(self) -> bool:
        return self.planned and self.finished_stacks() == tuple(range(len(self.plan.stacks)))

    def cancel(self) -> None:
        if self.status.active:
            with saving():
                (self.folder / "cancel").touch()


def all_runs() -> list[Run]:
    """Newest first."""
    folder = home("runs")
    return [
        Run(folder / name) for name in sorted((p.name for p in folder.iterdir()), reverse=True) if _ID.fullmatch(name)
    ]


def queued_runs() -> list[Run]:
    """Those that the worker has work for, oldest first."""
    return [Run(home("runs") / path.name) for path in sorted(home("queue").iterdir()) if _ID.fullmatch(path.name)]


def with_records(runs: list[Run]) -> Iterator[tuple[Run, Record]]:
    """Passes over the damaged ones."""
    for run in runs:
        with suppress(UserError):
            yield run, run.record


def latest_of(experiments: list[Experiment], *, oracle: bool = False) -> list[Run | None]:
    """For each experiment, its newest run among the recent ones that is active or finished."""
    wanted, found = [experiment.pinned() for experiment in experiments], dict[int, Run]()
    for run, record in with_records(all_runs()[:RECENT]):
        if record.oracle == oracle and record.experiment in wanted and run.status.state not in _ENDED_EARLY:
            found.setdefault(wanted.index(record.experiment), run)
    return [found.get(wanted.index(experiment)) for experiment in wanted]


def find_run(id_or_name: str) -> Run:
    if _ID.fullmatch(id_or_name) and (home("runs") / id_or_name).is_dir():
        return Run(home("runs") / id_or_name)
    runs = all_runs()
    for run in runs:
        if run.name == id_or_name:
            return run
    latest = f" The latest are {', '.join(run.id for run in runs[:3])}." if runs else ""
    raise UserError(f"There is no run {id_or_name!r}.{latest}")
