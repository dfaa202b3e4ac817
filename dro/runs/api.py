"""`dro.run` and `dro.predict`, which the command line calls too."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dro.data import uploads
from dro.data.catalogue import DATASETS
from dro.errors import UserError, unknown
from dro.experiment import MAX_FILE_BYTES, Experiment, presets
from dro.files import read_json
from dro.runs.launch import ensure_worker
from dro.runs.memory import forget_rows
from dro.runs.progress import Progress, progress
from dro.runs.records import PROBABILITIES, REFERENCES, State
from dro.runs.store import Run, find_run

if TYPE_CHECKING:
    import pandas as pd

    from dro.runs.views.results import Results
    from dro.runs.views.scoring import Scorable, ScoredTable


class RunFailedError(RuntimeError):
    """Training failed or was cancelled; the message gives the cause."""


def run(
    experiment: str | PathLike[str] | Experiment,
    *,
    scheduler: str | None = None,
    references: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> dict[str, Any]:
    """Train a preset, an experiment file or an `Experiment`, and return what `dro run --json` prints.

    `scheduler` is a Dask cluster's address. `references` also waits for the reference models.
    """
    experiment = experiment if isinstance(experiment, Experiment) else load_experiment(experiment)
    ensure_worker(replace_outdated=True)  # It warms up while the table is read.
    from dro.runs.submission import submit_or_attach

    if references:
        experiment = experiment.changed(training={"references": True})
    submitted, is_owner = submit_or_attach(experiment, scheduler=scheduler)
    try:
        forget_rows()  # The worker has its own copy.
        summary = wait_for(submitted, on_progress)
    except KeyboardInterrupt:
        if is_owner:  # Otherwise another caller is waiting for the same run, and this one only detaches.
            submitted.cancel()
        raise
    return summary | {"references": _references(submitted)} if references else summary


def predict(run: str, table: "Scorable", *, objective: str | None = None) -> "pd.DataFrame":
    """Score a file or a frame with a stored run, named by its id or name. Validation picks the default objective.

    Skipped lines, and rows that the model was trained on, are reported as warnings.
    """
    scored = score_with_run(run, table, objective)
    for note in scored.notes:
        warnings.warn(note, stacklevel=2)
    return scored.frame


def score_with_run(run: str, table: "Scorable", objective: str | None) -> "ScoredTable":
    from dro.runs.views.predictor import Predictor
    from dro.runs.views.scoring import score_table

    results = load_results(run)
    if objective is not None and objective not in results.chosen:
        raise unknown("objective in this run called", objective, results.chosen)
    return score_table(Predictor(results, objective or results.best), table)


def load_results(id_or_name: str) -> "Results":
    """Return a finished run's results, once its calibration is stored."""
    from dro.runs.views.results import results_of

    run = find_run(id_or_name)
    if (status := run.status).state != State.FINISHED:
        raise UserError(f"Run {run.id} is {status.state}, not finished. {status.cause}".strip())
    if run.record.classes:
        wait_for_extra(run, PROBABILITIES)
    return results_of(run)


def wait_for(run: Run, on_progress: Callable[[Progress], None] | None = None) -> dict[str, Any]:
    """The run's summary once it has finished."""
    while (status := run.status).active:
        if on_progress:
            with suppress(UserError):  # The run was deleted meanwhile, which its next status says.
                on_progress(progress(run))
        time.sleep(0.1 if on_progress else 0.03)
    if status.state != State.FINISHED:
        raise RunFailedError(f"Run {run.id} {status.state}. {status.cause}".strip())
    return run.summary


def extra_is_ready(run: Run, name: str) -> bool:
    """Whether a file that follows a run's results is there yet. Raises if it never will be."""
    queued = run.ticket.exists()
    if (run.folder / name).exists():
        return True
    if not run.folder.exists():
        raise UserError(f"Run {run.id} was deleted.")
    if not queued:
        cause = read_json(run.folder / "extras.json")["cause"] or "The run is damaged."
        raise UserError(f"The stored file {name} is missing. {cause} Resume the run on the Results page.")
    ensure_worker()
    return False


def wait_for_extra(run: Run, name: str) -> None:
    while not extra_is_ready(run, name):
        time.sleep(0.05)


def load_experiment(preset_or_file: str | PathLike[str]) -> Experiment:
    """Paths in a file are relative to that file."""
    if isinstance(preset_or_file, str) and preset_or_file in presets():
        return presets()[preset_or_file].experiment
    path = Path(preset_or_file)
    try:
        with path.open("rb") as file:
            experiment = Experiment.from_toml(file.read(MAX_FILE_BYTES + 1))
    except OSError:
        raise unknown("preset or experiment file", str(preset_or_file), presets()) from None
    keys, data = experiment.to_dict(), experiment.data
    beside = (path.parent / Path(data.source).expanduser()).absolute()
    # The upload stands in only for a file of its own name that is not at hand.
    uploaded = data.upload and uploads.names().get(data.upload) == data.source and not beside.is_file()
    if not uploaded and (data.upload or data.source not in DATASETS):
        keys["data"] |= {"source": str(beside), "upload": None}
    if isinstance(edges := experiment.groups.edges, str):
        keys["groups"]["edges"] = str((path.parent / edges).absolute())
    return Experiment.from_dict(keys)


def _references(run: Run) -> list[dict[str, Any]]:
    from dro.runs.views.comparisons import compare
    from dro.runs.views.results import results_of
    from dro.runs.views.summary import method_entry

    wait_for_extra(run, REFERENCES)
    results = results_of(run)
    comparison = compare(results, references=True)
    return [method_entry(comparison, name) for name in comparison.by_group if name not in results.chosen]
