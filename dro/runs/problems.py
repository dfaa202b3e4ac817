"""From a table and its folds to what the trainer takes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from dro.data import encoding
from dro.data.encoding import Encoding
from dro.data.inputs import Array
from dro.data.table import classes_of, truth_of
from dro.evaluation.scores import Judge
from dro.experiment import Metric, Training
from dro.groups.splits import Role
from dro.runs.arrays import read_frame, table_path
from dro.runs.store import Run
from dro.training.problem import Problem, Rows
from dro.training.recipes import recipe_for


@dataclass(frozen=True, eq=False)
class Material:
    frame: pd.DataFrame
    features: tuple[str, ...]
    targets: tuple[str, ...]
    groups: Array
    roles: Array
    training: Training
    metric: Metric
    priors: Array | None = None
    """`[folds, groups]`"""
    corrupted: Array | None = None
    patients: Array | None = None
    source_rows: Array | None = None
    paper_recipe: str | None = None
    series: bool = False
    centred: bool = False
    oracle: bool = False

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return classes_of(self.frame, self.targets)

    @cached_property
    def truth(self) -> Array:
        return truth_of(self.frame, self.targets)

    def rows(self, fold: int, role: Role) -> Array:
        """An oracle validates on the test rows."""
        return np.flatnonzero(self.roles[fold] == (Role.TEST if self.oracle and role == Role.VALIDATION else role))

    def labels(self, rows: Array) -> Array:
        """As training sees them."""
        return (self.truth if self.corrupted is None else self.corrupted)[rows]

    def inputs_frame(self, rows: Array) -> pd.DataFrame:
        return self.frame[list(self.features)].iloc[rows]

    def fit_encoding(self, fold: int) -> Encoding:
        is_default_recipe, row_indices = self.training.recipe == "default", self.rows(fold, Role.TRAIN)
        return encoding.fit(
            self.frame.iloc[row_indices],
            self.features,
            () if self.classes else self.targets,
            scaled=is_default_recipe,
            clipped=is_default_recipe,
            series=self.series,
            centred=self.centred,
            patients=None if self.patients is None else self.patients[row_indices],
        )

    def encode_targets(self, row_indices: Array, encoder: Encoding) -> Array:
        """Return the rows' class indices as training sees them, or their outcomes on the network's scale."""
        if self.classes:
            return self.labels(row_indices)
        shift, scale = encoder.outcome_scale(self.inputs_frame(row_indices))
        return np.asarray((self.truth[row_indices] - shift) / scale)

    def build_judge(self, fold: int, validation_targets: Array) -> Judge:
        groups = self.groups[self.rows(fold, Role.VALIDATION)]
        return Judge.of(self.training.selection, self.metric, validation_targets, groups)

    def problem(self, fold: int, encoder: Encoding) -> Problem:
        train, validation, test = (self.rows(fold, role) for role in (Role.TRAIN, Role.VALIDATION, Role.TEST))
        training_groups, groups = np.unique(self.groups[train], return_inverse=True)
        prior = np.ones(len(training_groups)) if self.priors is None else self.priors[fold, training_groups]
        inputs = encoder.inputs(self.frame)

        def encoded(rows: Array) -> Rows:
            targets = self.encode_targets(rows, encoder)
            return Rows(inputs[rows], targets if self.classes else targets.astype(np.float32))

        checked = encoded(validation)
        return Problem(
            train=encoded(train),
            groups=groups.astype(np.int32),
            prior=prior / prior.sum(),
            validation=checked,
            judge=self.build_judge(fold, checked.targets),
            test=inputs[test],
            outputs=len(self.classes) or len(self.targets),
            recipe=recipe_for(
                self.training, self.paper_recipe, rows=len(train), width=encoder.width, groups=len(training_groups)
            ),
            checkpoint_by_selection_score=self.oracle,
        )

    def decoded(self, predictions: Array, encoder: Encoding, fold: int, role: Role) -> Array:
        """A regression's predictions in the outcome's own units."""
        if self.classes:
            return predictions
        shift, scale = encoder.outcome_scale(self.inputs_frame(self.rows(fold, role)))
        return np.asarray(predictions * scale + shift, float)


def material_of(run: Run) -> Material:
    record, rows = run.record, read_frame(run.folder / "rows.parquet")
    frame = stored_table(record.table).copy(deep=False)
    if record.classes:
        frame[record.targets[0]] = frame[record.targets[0]].cat.set_categories(record.classes)
    optional = {name: column.to_numpy() for name, column in rows.items()}
    return Material(
        frame,
        record.features,
        record.targets,
        rows["group"].to_numpy(),
        np.stack([rows[f"role_{fold}"] for fold in range(record.folds)]),
        record.experiment.training,
        record.metric,
        np.array(record.graph.priors) if record.graph else None,
        optional.get("label"),
        optional.get("patient"),
        optional.get("source_row"),
        record.paper_recipe,
        record.series,
        record.experiment.data.centre,
        record.oracle,
    )


@lru_cache(2)
def stored_table(fingerprint: str) -> pd.DataFrame:
    return read_frame(table_path(fingerprint))
