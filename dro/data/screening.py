"""Which columns should not be inputs, and why."""

import re
from collections.abc import Collection

import pandas as pd

from dro.data import names
from dro.data.inputs import sample
from dro.data.kinds import kind_of
from dro.data.leaks import find_leaks

MAX_SAMPLE_ROW_COUNT = 10_000
MAX_SCREENED_TARGET_COUNT = 5
MIN_ID_VALUE_COUNT = 21
MIN_ID_DIGIT_COUNT = 7
"""Distinct whole numbers of one such length are telephone or account numbers, not measurements."""


def screen_columns(frame: pd.DataFrame, targets: tuple[str, ...], declared: Collection[str] = ()) -> dict[str, str]:
    """Return the reason for each column to exclude. One whose type is `declared` is excluded only as a leak."""
    rows, reasons = frame.iloc[sample(len(frame), MAX_SAMPLE_ROW_COUNT)], {}
    for name in frame.columns.difference([*targets, *declared], sort=False):
        if reason := _describe_unusable(name, frame[name], rows[name]):
            reasons[name] = reason
    for target in targets[:MAX_SCREENED_TARGET_COUNT]:
        reasons |= find_leaks(rows.drop(columns=[*targets, *reasons]), rows[target])
    return reasons


def is_id_column(name: str, exclusion_reason: str) -> bool:
    """Return whether a column that is no input identifies rows or patients."""
    return names.is_id_name(name) or names.is_number_name(name) or bool(re.search(r"\bid\b", exclusion_reason))


def _describe_unusable(name: str, column: pd.Series, sampled: pd.Series) -> str | None:
    kind = kind_of(column)
    if kind == "list":
        return None
    if kind == "text":
        return "free text" if sampled.str.contains(" ").mean() > 0.2 else "an id, or other text that rarely repeats"
    value_count, row_count = sampled.nunique(), sampled.count()
    if value_count <= 1 and column.nunique(dropna=False) <= 1:
        return "the same in every row" if row_count else "blank in every row"
    is_mostly_rare = value_count > max(MIN_ID_VALUE_COUNT - 1, row_count / 5)
    if kind == "category":
        return "free text or an id: most values are rare" if is_mostly_rare else None
    if kind == "date" or (sampled.dropna() % 1).any():
        return None
    if (names.is_id_name(name) and value_count > 10) or (
        names.is_number_name(name) and value_count > 10 + row_count / 2
    ):
        return "an id, by its name"
    return _describe_serial_numbers(column.dropna()) if value_count == row_count >= MIN_ID_VALUE_COUNT else None


def _describe_serial_numbers(values: pd.Series) -> str | None:
    """`values` are distinct whole numbers."""
    low, high = values.min(), values.max()
    if high - low < 1.5 * len(values):
        return "an id: it numbers the rows"
    if values.is_monotonic_increasing or values.is_monotonic_decreasing:
        return "an id: its values are distinct and sorted"
    if low >= 10 ** (MIN_ID_DIGIT_COUNT - 1) and high < 1_000 * low:
        return "an id: its values are distinct and long"
    return None
