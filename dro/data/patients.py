"""Finding the column that identifies patients whose rows repeat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dro.data import names
from dro.data.inputs import Array, sample
from dro.data.kinds import kind_of

MAX_SAMPLE_ROW_COUNT = 20_000
MAX_COLUMN_COUNT = 200
MIN_PATIENT_COUNT = 20
MAX_USUAL_ROWS_PER_PATIENT = 20
"""A value with more rows is likelier a hospital's or a diagnosis's, unless the outcome is constant within it."""
MIN_AGREEMENT = 0.95
"""Cohen's kappa between two rows of one value, from which a column counts as constant within it."""
MAX_CHANCE = 1e-9
_ID_TEXT = r"[\w-]*[0-9][\w-]*"


@dataclass(frozen=True)
class PatientColumn:
    name: str
    constant_columns: tuple[str, ...]
    """The evidence: these do not vary among the rows of one value."""


def find_patient_column(frame: pd.DataFrame, targets: tuple[str, ...]) -> PatientColumn | None:
    """Of the columns that qualify, a patient's name beats an id's, which beats evidence from the rows alone."""
    rows = frame.iloc[sample(len(frame), MAX_SAMPLE_ROW_COUNT)]
    ordered = sorted(frame.columns, key=lambda name: (name not in targets, not names.is_id_name(name)))
    columns = [name for name in ordered[:MAX_COLUMN_COUNT] if kind_of(frame[name]) != "list"]
    codes = pd.DataFrame({name: pd.factorize(rows[name], sort=True)[0] for name in columns}).drop_duplicates()
    chances = np.array([np.square(each[each >= 0].value_counts(normalize=True)).sum() for _, each in codes.items()])
    ranked = []
    for name in columns:
        if name in targets or not _could_identify(name, rows[name], is_sample=len(rows) < len(frame)):
            continue
        constant_columns = _find_constant_columns(codes, name, chances)
        if not constant_columns and not names.is_id_name(name):
            continue
        value_count, row_count = frame[name].nunique(), frame[name].count()
        has_usual_size = row_count <= MAX_USUAL_ROWS_PER_PATIENT * value_count
        has_evidence = has_usual_size or not set(targets).isdisjoint(constant_columns)
        if value_count < row_count and (names.is_patient_name(name) or has_evidence):
            # Among ids the coarsest is safest. Among unnamed columns, a patient's income is coarser than the id.
            rank = (0, value_count) if names.is_patient_name(name) else (1, value_count)
            ranked.append((rank if names.is_id_name(name) else (2, -value_count), name, constant_columns))
    return PatientColumn(*min(ranked)[1:]) if ranked else None


def build_patient_indices(column: pd.Series) -> Array:
    """Return an index for each row's patient. A row without an id is a patient of its own."""
    codes, known = pd.factorize(column)
    return np.asarray(np.where(codes < 0, len(known) + np.cumsum(codes < 0) - 1, codes))


def _could_identify(name: str, column: pd.Series, *, is_sample: bool) -> bool:
    kind, values = kind_of(column), column.dropna()
    if kind == "date" or (kind == "number" and (values % 1).any()):
        return False
    value_count = values.nunique()
    if value_count == len(values) and not is_sample:
        return False
    if names.is_patient_name(name):
        return bool(value_count >= MIN_PATIENT_COUNT / 2)
    if value_count < MIN_PATIENT_COUNT or names.is_code_name(name):
        return False
    return kind == "number" or names.is_id_name(name) or values.head(200).astype("str").str.fullmatch(_ID_TEXT).all()


def _find_constant_columns(codes: pd.DataFrame, name: str, chances: Array) -> tuple[str, ...]:
    """`codes` holds each value's rank, or -1 if missing; `chances` how often two rows agree in each column."""
    rows = codes[codes[name] >= 0].sort_values(name)
    matrix, ids = rows.to_numpy(), rows[name].to_numpy()
    pair_indices = sample(np.flatnonzero(ids[1:] == ids[:-1]), 1_000)
    first, second = matrix[pair_indices], matrix[pair_indices + 1]
    pair_counts, agreeing_counts = ((first >= 0) & (second >= 0)).sum(0), ((first == second) & (first >= 0)).sum(0)
    is_constant = agreeing_counts >= pair_counts * (chances + MIN_AGREEMENT * (1 - chances))
    # A band or a rounding of a measurement is constant within it too, but changes only once for each of its levels.
    return tuple(
        other
        for other in codes.columns[is_constant & (chances**pair_counts < MAX_CHANCE)]
        if (present := rows[other][rows[other] >= 0]).diff().ne(0).sum() > 2 * present.nunique()
    )
