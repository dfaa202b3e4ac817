"""The rows, outcome and inputs that an experiment uses."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from dro.data import loading, outcomes
from dro.data.copies import find_copies, join_partitions
from dro.data.inputs import Array
from dro.data.kinds import MISSING, as_category, kind_of, require_numbers
from dro.data.leaks import list_outcome_columns
from dro.data.names import is_id_name
from dro.data.outliers import describe_outliers
from dro.data.patients import PatientColumn, build_patient_indices, find_patient_column
from dro.data.screening import screen_columns
from dro.data.source import Source
from dro.errors import UserError, unknown
from dro.experiment import Data, Filter
from dro.invalidation import USER_EXCLUSION

PATIENT_EXCLUSION = "the patient id"
_INPUT_KEYS = ("features", "exclude", "include", "patient", "join_copies", "label_noise", "centre")


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    """Filtered, and without rows that lack an outcome. The index is each row's place in the source."""
    targets: tuple[str, ...]
    features: tuple[str, ...]
    left_out: dict[str, str]
    """Why a column is not an input by default."""
    notes: list[str]
    source: Source
    guessed_patient: PatientColumn | None
    candidates: tuple[str, ...] = ()
    """The columns that are inputs unless they are excluded."""
    patient: str | None = None
    """The column that the user names, or else the guessed one."""
    copies: Array | None = None
    """An index for each row, shared by its copies, if there are any."""
    joins_copies: bool = True

    @cached_property
    def patient_indices(self) -> Array | None:
        """An index for each row, shared by the rows that must stay on one side of every split."""
        patients = build_patient_indices(self.frame[self.patient]) if self.patient else None
        if self.copies is None or not self.joins_copies:
            return patients
        return self.copies if patients is None else join_partitions(patients, self.copies)

    @property
    def classes(self) -> tuple[str, ...]:
        return classes_of(self.frame, self.targets)

    @property
    def excluded(self) -> dict[str, str]:
        """The reason for each column that is neither an input nor an outcome."""
        used = {*self.features, *self.targets}
        return {name: self.left_out.get(name, USER_EXCLUSION) for name in self.frame.columns if name not in used}

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        return list_outcome_columns(self.targets, self.excluded)


def classes_of(frame: pd.DataFrame, targets: tuple[str, ...]) -> tuple[str, ...]:
    """Empty for regression. Of two classes, the second is the positive one."""
    outcome = frame[targets[0]]
    return tuple(outcome.cat.categories) if kind_of(outcome) == "category" else ()


def truth_of(frame: pd.DataFrame, targets: tuple[str, ...]) -> Array:
    """Class numbers `[rows]`, or values `[rows, outputs]`."""
    if classes_of(frame, targets):
        return np.asarray(frame[targets[0]].cat.codes, dtype=np.uint8)
    return np.asarray(frame[list(targets)], dtype=float)


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        raise unknown("column", name, list(frame.columns))
    return frame[name]


def load_table(data: Data) -> Table:
    return _table(data, loading.stamp(data))


@lru_cache(3)
def _table(data: Data, stamp: loading.Stamp) -> Table:
    table = _outcome_rows(Data.model_validate(data.model_dump(exclude=set(_INPUT_KEYS))), stamp)
    frame, notes, patient = table.frame, list(table.notes), data.patient
    left_out = table.left_out | {name: reason for name, reason in data.exclude.items() if name not in table.left_out}
    if patient is None:
        patient = table.guessed_patient.name if table.guessed_patient else table.source.patient
        if patient in (*(data.features or ()), *data.include) and not is_id_name(patient or ""):
            patient = None  # A declared input outranks evidence from the rows alone.
    if patient:
        if kind_of(column(frame, patient)) == "list" or patient in table.targets:
            raise UserError(f"{patient!r} cannot be the patient id.")
        left_out[patient] = PATIENT_EXCLUSION
    for name in (*data.exclude, *data.include):
        column(frame, name)
    chosen = {name for name in table.features if name not in left_out} | set(data.include)
    listed = [*table.features, *frame.columns] if data.features is None else data.features
    features = tuple(n for n in dict.fromkeys(listed) if n != patient and (n in chosen or data.features is not None))
    for name in features:
        if kind_of(column(frame, name)) == "text":
            raise UserError(f"{name!r} is free text and cannot be an input. Make it a category first.")
        if name in table.targets:
            raise UserError(f"{name!r} is the outcome, so it cannot also be an input.")
    if not features:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:5])
        raise UserError(f"No column is an input. Choose at least one. {reasons}".strip())
    if data.label_noise and not table.classes:
        raise UserError("label_noise corrupts classes, and this outcome is a number.")
    if data.centre and not table.source.windows:
        raise UserError("centre applies to windows of one series, as in TPT-48, and this table has none.")
    notes += describe_outliers(frame, features, table.source.row_indices)
    scalar_features = [name for name in features if kind_of(frame[name]) != "list"]
    copies = find_copies(frame[scalar_features]) if scalar_features and not loading.is_built_in(data) else None
    return replace(
        table,
        features=features,
        candidates=table.features,
        left_out=left_out,
        notes=notes,
        patient=patient or None,
        copies=copies,
        joins_copies=data.join_copies,
    )


@lru_cache(2)
def _outcome_rows(data: Data, _: loading.Stamp) -> Table:
    source = loading.load_source(data)
    frame, notes = source.frame, list(source.notes)
    targets = tuple(dict.fromkeys(data.target or source.target))
    if not targets:
        suggestion = outcomes.find_evident_outcome(frame)
        raise UserError(f"Name the outcome column (`target`){f', perhaps {suggestion!r}' if suggestion else ''}.")
    row_mask = np.ones(len(frame), bool)
    conditions = [(f"by the filter on {each.column!r}", _apply_filter(data, frame, each)) for each in data.filters]
    for reason, passes in conditions + [(f"for a missing {name!r}", column(frame, name).notna()) for name in targets]:
        if dropped_count := np.count_nonzero(row_mask & ~np.asarray(passes)):
            notes.append(f"Rows left out {reason}: {dropped_count:,}.")
        row_mask &= np.asarray(passes)
    if not row_mask.any():
        raise UserError(f"No row is left. {' '.join(notes[len(source.notes) :])}")
    frame = frame.copy(deep=False) if row_mask.all() else frame[row_mask]
    for name in targets:
        frame[name] = _build_outcome(frame[name], data, source, len(targets))
    if source.features is not None and targets == source.target:
        return Table(frame, targets, source.features, source.left_out, notes, source, None)
    declared = [data.column_labels.get(name, name) for name in data.types]
    left_out = screen_columns(frame, targets, declared) | source.left_out
    patient = None if loading.is_built_in(data) else find_patient_column(source.frame, targets)
    return Table(frame, targets, tuple(frame.columns.drop(list(targets))), left_out, notes, source, patient)


def _apply_filter(data: Data, frame: pd.DataFrame, rule: Filter) -> Array:
    if rule.codes is not None:
        frame = loading.load_unlabelled(data).frame.rename(columns=data.column_labels)
    return passes_filter(frame, rule)


def _build_outcome(values: pd.Series, data: Data, source: Source, target_count: int) -> object:
    positive = data.get_positive_labels(str(values.name))
    if outcomes.is_regression(values, data.task, has_positive=bool(positive), target_count=target_count):
        return require_numbers(values)
    if target_count > 1:
        raise UserError("Only regression can have several outcomes.")
    if not positive and source.positive and (values.name,) == source.target and values.nunique() == 2:
        positive = (source.positive,)
    return outcomes.build_classes(values, positive, source.frame[values.name])


def passes_filter(frame: pd.DataFrame, rule: Filter) -> Array:
    values = column(frame, rule.column)
    passes = np.ones(len(frame), bool)
    if (kept := rule.kept_values) is not None:
        labels = as_category(values)
        known = [*labels.cat.categories, MISSING]
        for value in set(kept) - set(known):
            raise unknown(f"value of {rule.column!r} called", value, known)
        passes &= np.asarray(labels.isin(kept) | (values.isna() & (MISSING in kept)))
    for bound, compare in ((rule.min, np.greater_equal), (rule.max, np.less_equal)):
        if bound is not None:
            passes &= compare(require_numbers(values), bound)
    return passes
