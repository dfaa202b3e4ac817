"""A running run's progress and curves: each stack writes a small file, and pages add them up."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from dro.errors import UserError
from dro.files import read_json, write_json
from dro.runs.store import Run

SECONDS_BETWEEN_REPORTS = 0.25
Curves = dict[str, dict[int, float]]
"""For each objective, its mean validation merit at each checkpoint."""


class CancelledError(Exception):
    pass


@dataclass
class Reporter:
    run: Run
    number: int
    objectives: Sequence[str]
    """Of each model in the stack."""
    reported: float = 0.0

    def __call__(self, done: float, curves: Mapping[str, Any]) -> None:
        """`curves` holds one row a checkpoint and one column a model."""
        if self.run.cancelled:
            raise CancelledError
        if done < 1 and time.monotonic() - self.reported < SECONDS_BETWEEN_REPORTS:
            return
        self.reported = time.monotonic()
        report = {
            "done": done,
            "objectives": list(self.objectives),
            "merits": [merits.tolist() for merits in curves["merit"]],
        }
        with suppress(OSError):  # A lost progress report must not fail the run.
            write_json(self.run.folder / "live" / f"{self.number}.json", report)


@dataclass(frozen=True)
class Progress:
    done: float
    seconds_left: float | None
    curves: Curves


def progress(run: Run) -> Progress:
    models, merits = 0.0, defaultdict[str, defaultdict[int, list[float]]](lambda: defaultdict(list))
    for path in run.folder.glob("live/*.json"):
        with suppress(UserError):  # It was removed since, because the run finished.
            report = read_json(path)
            models += report["done"] * len(report["objectives"])
            for checkpoint, values in enumerate(report["merits"]):
                for objective, merit in zip(report["objectives"], values, strict=True):
                    merits[objective][checkpoint + 1].append(merit)
    status, done = run.written_status, min(1.0, models / run.record.models)
    fresh = done - status.done_before
    left = (time.time() - status.started) * (1 - done) / fresh if status.started and fresh > 0.02 else None
    curves = {name: {at: fmean(values) for at, values in points.items()} for name, points in merits.items()}
    return Progress(done, left, curves)
