"""Numbers that stand for "missing", such as 9999 among body mass indices."""

import re

import numpy as np

from dro.data.inputs import Array
from dro.data.kinds import number_text

_HIGH_CODE = re.compile(r"9+[5-9]?|88+|77+|99+\.9+")
_LOW_CODE = re.compile(r"-([1-9]|9+[0-9]|88+|77+|9+\.9+)")
MIN_REPEAT_COUNT = 3
"""A code that occurs this often needs a gap of a quarter of the other values' range; a rarer one, the whole range."""


def find_missing_codes(values: Array) -> list[float]:
    """Return the values that look like a code and lie beyond a gap at either end of the others. NaN is ignored.

    So a heart rate of 99 stays, since 98 is beside it.
    """
    extremes = np.fmax.reduce(values, initial=-np.inf), np.fmin.reduce(values, initial=np.inf)
    if not (_HIGH_CODE.fullmatch(number_text(extremes[0])) or _LOW_CODE.fullmatch(number_text(extremes[1]))):
        return []
    unique, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low_count, high_count = _count_leading_codes(unique, _LOW_CODE), _count_leading_codes(unique[::-1], _HIGH_CODE)
    # Negative codes come first, since they would widen the range that the high ones are judged against.
    low_count = next((n for n in range(low_count, 0, -1) if _are_low_codes(unique, counts, n)), 0)
    rest, rest_counts = -unique[low_count:][::-1], counts[low_count:][::-1]
    high_count = next((n for n in range(high_count, 0, -1) if _is_separated(rest, rest_counts, n)), 0)
    return [*unique[:low_count].tolist(), *unique[len(unique) - high_count :].tolist()]


def _count_leading_codes(unique: Array, pattern: re.Pattern[str]) -> int:
    return next((index for index, value in enumerate(unique) if not pattern.fullmatch(number_text(value))), len(unique))


def _are_low_codes(unique: Array, counts: Array, code_count: int) -> bool:
    """Below values that are never negative, any gap suffices, as with -1 among ages."""
    rest = unique[code_count:]
    if len(rest) > 2 and rest[0] >= 0:
        return bool(rest[0] - unique[code_count - 1] > 1.5 * np.median(np.diff(rest)) and code_count <= 3)
    return _is_separated(unique, counts, code_count)


def _is_separated(unique: Array, counts: Array, code_count: int) -> bool:
    """Return whether the first `code_count` of the ascending `unique` values lie far below the others."""
    rest = unique[code_count:]
    if len(rest) < 2:
        return False
    gap, width = rest[0] - unique[code_count - 1], rest[-1] - rest[0]
    is_repeated = counts[:code_count].sum() >= MIN_REPEAT_COUNT
    return bool(gap > 2 * np.median(np.diff(rest)) and gap > (width / 4 if is_repeated else width))
