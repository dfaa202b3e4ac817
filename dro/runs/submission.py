"""Putting runs in the queue, and taking them out of the store."""

import secrets
import shutil
import time
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from dro.data import uploads
from dro.data.catalogue import DATASETS
from dro.data.inputs import Array
from dro.data.kinds import kind_of
from dro.data.sets import ddxplus
from dro.data.table import truth_of
from dro.errors import UserError, within_limit
from dro.experiment import Experiment, presets
from dro.files import home, remove_orphaned_files, saving, write_json
from dro.groups.edits import pin_guesses
from dro.groups.study import Study, study_of
from dro.runs.arrays import keep_table, read_tensors, table_path, write_frame
from dro.runs.drafts import delete_draft
from dro.runs.launch import compute_code_version, ensure_worker
from dro.runs.memory import forget_rows
from dro.runs.planning import estimate
from dro.runs.records import ALIASES, PROBABILITIES, Record, State, Status, StoredGraph
from dro.runs.store import Run, all_runs, queued_runs, store_lock, with_records

MAX_TRAINING_DAYS = 7
_PACKAGES = ("torch", "numpy", "pandas", "scikit-learn", "scipy", "networkx")


def submit(
    experiment: Experiment, *, name: str | None = None, scheduler: str | None = None, oracle: bool = False
) -> Run:
    """Check an experiment and queue it. While the same one is active, that run is returned instead."""
    return submit_or_attach(experiment, name=name, scheduler=scheduler, oracle=oracle)[0]


def submit_or_attach(
    experiment: Experiment, *, name: str | None = None, scheduler: str | None = None, oracle: bool = False
) -> tuple[Run, bool]:
    """Return the run as `submit` does, and whether this call created it."""
    study = study_of(experiment)
    study.check()
    if scheduler is None and experiment.training.device in ("auto", "cpu"):
        advice = "Use fewer models, epochs or inputs, or name a GPU as the device."
        within_limit(round(estimate(study)[1] / 86_400), MAX_TRAINING_DAYS, "days of training on this CPU", advice)
    frame = study.table.frame
    with saving(), store_lock():
        ensure_worker(replace_outdated=True)
        # Text is never an input, so it is stored only if it defines the groups or identifies the patients.
        referenced = {*experiment.groups.columns, study.table.patient}
        kept = [name for name in frame.columns if kind_of(frame[name]) != "text" or name in referenced]
        table = keep_table(frame[kept])
        record = _record(study, table, scheduler, oracle)
        for run, other in with_records(queued_runs()):
            if other == record and run.status.active:
                return run, False
        now = datetime.now()
        run = Run(home("runs") / f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 16:04x}{secrets.token_hex(2)}")
        draft = Run(run.folder.with_name(f".{run.id}"))
        try:
            (draft.folder / "stacks").mkdir(parents=True)
            write_json(draft.folder / "run.json", record.model_dump(mode="json"))
            write_json(draft.folder / "label.json", {"name": name or _name(experiment), "oracle": "yes" * oracle})
            write_frame(draft.folder / "rows.parquet", _rows(study))
            source = study.table.source
            if aliases := source.code_labels | ddxplus.build_value_aliases(frame, source.credit, experiment.data):
                write_json(draft.folder / ALIASES, aliases)
            draft.write_status(Status(State.QUEUED))
            draft.folder.rename(run.folder)
        finally:
            shutil.rmtree(draft.folder, ignore_errors=True)
        run.ticket.touch()
    return run, True


def resume(run: Run) -> None:
    """Queue a cancelled, failed or damaged run again. Its whole stacks are kept."""
    _ = run.record
    if run.status.active:
        return
    ensure_worker()
    deadline = time.monotonic() + 30
    while run.ticket.exists() and run.written_status.active and time.monotonic() < deadline:
        time.sleep(0.05)  # The worker is still winding the cancelled attempt down.
    with saving(), store_lock():
        ensure_worker(replace_outdated=True)
        for path in (*run.folder.glob("*.safetensors"), *run.folder.glob("stacks/*.safetensors")):
            try:
                read_tensors(path)
            except UserError:
                path.unlink()
        try:
            _ = Run(run.folder).plan
        except UserError:
            for path in (run.folder / "plan.json", *run.folder.glob("stacks/*")):
                path.unlink(missing_ok=True)
        if not Run(run.folder).has_all_stacks:  # On another device they train to other weights.
            (run.folder / PROBABILITIES).unlink(missing_ok=True)
        for name in ("cancel", "extras.json"):
            (run.folder / name).unlink(missing_ok=True)
        run.write_status(Status(State.QUEUED))
        run.ticket.touch()


def delete_runs(runs: list[Run]) -> None:
    """Also deletes the stored tables that no other run uses, and whatever a crash left half written."""
    with saving(), store_lock():
        for run in runs:
            with suppress(FileNotFoundError):
                run.folder.rename(run.folder.with_name(f".{run.id}"))
            run.ticket.unlink(missing_ok=True)
        for leftover in home("runs").glob(".*"):
            shutil.rmtree(leftover, ignore_errors=True)
        remove_orphaned_files()
        records = _read_raw_records().values()
        for path in home("tables").iterdir():
            if path != table_path(path.stem) or not any(path.stem.encode() in record for record in records):
                path.unlink()
    forget_rows()


def runs_of_upload(upload: str) -> list[Run]:
    return [run for run, record in _read_raw_records().items() if upload.encode() in record]


def _read_raw_records() -> dict[Run, bytes]:
    """Return each `run.json` unparsed, so that a damaged or newer run is still linked to its table and upload."""
    return {run: path.read_bytes() for run in all_runs() if (path := run.folder / "run.json").exists()}


def delete_upload(upload: str) -> None:
    delete_runs(runs_of_upload(upload))
    delete_draft(upload)
    uploads.remove(upload)


def _name(experiment: Experiment) -> str:
    source = experiment.data.source
    same = [preset.title for preset in presets().values() if preset.experiment == experiment]
    return same[0] if same else DATASETS[source].title if source in DATASETS else Path(source).name


def _record(study: Study, table: str, scheduler: str | None, oracle: bool) -> Record:
    source, folds, graph = study.table.source, len(study.roles), None
    if study.uses_graph:
        priors = tuple(tuple(study.prior(fold).weights.tolist()) for fold in range(folds))
        graph = StoredGraph(edges=study.graph.edges, origin=study.graph.origin, priors=priors)
    return Record(
        experiment=pin_guesses(study.experiment).pinned(),
        patient=study.table.patient,
        versions={"dro-workbench": compute_code_version()} | {package: version(package) for package in _PACKAGES},
        table=table,
        rows_read=len(source.frame),
        targets=study.table.targets,
        features=study.table.features,
        excluded=study.table.excluded,
        calibration_inputs=study.experiment.groups.columns if study.uses_target else (),
        classes=study.table.classes,
        metric=study.metric,
        groups=study.grouping.names,
        folds=folds,
        graph=graph,
        notes=tuple(study.notes),
        nature=source.nature,
        credit=source.credit,
        paper_recipe=source.paper_recipe,
        series=source.windows is not None,
        habits=source.habits,
        units={finding.subject: finding.values[0] for finding in source.findings if finding.kind == "unit"},
        selection_tolerance=0.0 if oracle else 1.0,
        oracle=oracle,
        scheduler=scheduler,
    )


def _rows(study: Study) -> pd.DataFrame:
    data, table = study.experiment.data, study.table
    row_indices = table.frame.index.to_numpy()
    if table.source.row_indices is not None:
        row_indices = table.source.row_indices[row_indices]
    rows = {"source_row": row_indices.astype(np.int32), "group": study.grouping.ids}
    rows |= {f"role_{fold}": roles for fold, roles in enumerate(study.roles)}
    if table.patient_indices is not None:
        rows["patient"] = table.patient_indices
    if data.label_noise:
        rows["label"] = _corrupted(truth_of(table.frame, table.targets), len(table.classes), data.label_noise)
    return pd.DataFrame(rows)


def _corrupted(labels: Array, classes: int, share: float) -> Array:
    """That share of the labels, each changed to another class at random. Test rows keep their true label."""
    random = np.random.default_rng(0)
    wrong = random.permutation(len(labels)) < round(share * len(labels))
    return ((labels + wrong * random.integers(1, classes, len(labels))) % classes).astype(np.uint8)
