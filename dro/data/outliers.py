"""Gross outliers: numbers so far from the rest of their column that they are probably typing errors."""

from math import ceil

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.kinds import kind_of

FENCE_DISTANCE = 5
"""In widths of the central 98% of the values. A misplaced decimal point lies beyond it, and a long tail rarely does."""
MIN_VALUE_COUNT = 20
MAX_DESCRIBED_COLUMN_COUNT = 10


def compute_fences(values: Array) -> tuple[float, float]:
    """Return the limits beyond which one of `values` is a gross outlier. NaN is ignored."""
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < MIN_VALUE_COUNT:
        return -np.inf, np.inf
    tail_count = ceil(len(ordered) / 100)
    low, high = float(ordered[tail_count]), float(ordered[-1 - tail_count])
    distance = FENCE_DISTANCE * (high - low) or np.inf
    return low - distance, high + distance


def describe_outliers(frame: pd.DataFrame, features: tuple[str, ...], row_indices: Array | None) -> list[str]:
    """Return a note for each input with gross outliers. `row_indices` maps `frame.index` to the file's records."""
    notes = []
    for name in (name for name in features if kind_of(frame[name]) == "number"):
        values = frame[name].to_numpy()
        lower_fence, upper_fence = compute_fences(values)
        if len(outliers := np.flatnonzero((values < lower_fence) | (values > upper_fence))):
            regular, index = np.delete(values, outliers), frame.index[outliers[0]]
            row_number = 1 + (index if row_indices is None else row_indices[index])
            more = f" and {len(outliers) - 1:,} more" if len(outliers) > 1 else ""
            notes.append(
                f"Column {name!r} is far outside its other values ({np.nanmin(regular):g} to {np.nanmax(regular):g}) "
                f"in row {row_number:,} ({values[outliers[0]]:g}){more}. The default recipe limits such a value; "
                "correct it if it is an error."
            )
    return notes[:MAX_DESCRIBED_COLUMN_COUNT]
