"""What a pool's processes are asked to do. torch is imported there, never in the process that asks."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path

from dro.data.inputs import Array
from dro.runs.memory import keep_freed_buffers
from dro.runs.progress import CancelledError, Reporter
from dro.training.problem import Model, Problem, Trained
from dro.training.references import reference_predictions

DELETION_POLL_SECONDS = 0.1


def find_device(wanted: str) -> tuple[str, str]:
    from dro.training.devices import resolve

    return resolve(wanted)


def train_stack(problem: Problem, models: Sequence[Model], device: str, reporter: Reporter | None) -> Trained:
    from dro.training.loop import train

    keep_freed_buffers()  # Here, so that it holds on a Dask worker too.
    return train(problem, models, device, reporter)


def fit_references(problem: Problem, run_directory: Path) -> dict[str, Array]:
    """Return the reference models' test predictions. Deleting `run_directory` ends this process.

    scikit-learn's `fit` has no cancellation point.
    """
    finished = threading.Event()

    def exit_when_deleted() -> None:
        while not finished.wait(DELETION_POLL_SECONDS):
            if not run_directory.exists():
                os._exit(0)

    if not run_directory.exists():
        raise CancelledError
    threading.Thread(target=exit_when_deleted, daemon=True).start()
    try:
        return reference_predictions(problem)
    finally:
        finished.set()
