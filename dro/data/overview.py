"""One line about each column, for the Data page."""

from functools import lru_cache

import numpy as np
import pandas as pd

from dro.data.inputs import sample
from dro.data.kinds import as_numbers, kind_of
from dro.data.lists import Lists
from dro.data.source import Source

BARS = 12
PREVIEW_ROWS = 20


@lru_cache(2)
def overview(source: Source) -> pd.DataFrame:
    """Indexed by column: its kind, missing share, distribution and typical values."""
    frame = source.frame
    some = frame.iloc[sample(len(frame), max(500, min(20_000, 1_000_000 // frame.shape[1])))]
    described = [(kind_of(some[name]), frame[name].isna().mean(), *_spread(some[name])) for name in frame.columns]
    return pd.DataFrame(described, frame.columns, ["type", "missing", "distribution", "values"])


def preview(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows as plain values that any table widget can show."""
    shown = frame.reset_index(drop=True)
    for name in shown.columns:
        if kind_of(shown[name]) == "list":
            shown[name] = ["; ".join(items) for items in shown[name].tolist()]
        elif kind_of(shown[name]) == "category":
            shown[name] = shown[name].astype("str")
    return shown


def _spread(column: pd.Series) -> tuple[list[int], str]:
    kind, present = kind_of(column), column.dropna()
    if present.empty:
        return [], ""
    if kind in ("number", "date"):
        ends = (f"{end:%Y-%m-%d}" if kind == "date" else f"{end:.6g}" for end in (present.min(), present.max()))
        values = as_numbers(present)
        bars = ((values - values.min()) / (np.ptp(values) or 1) * (BARS - 1e-9)).astype(int)
        return np.bincount(bars, minlength=BARS).tolist(), " to ".join(ends)
    counts = (Lists.of(present).counts() if kind == "list" else present.value_counts()).nlargest(BARS)
    return counts.tolist(), ", ".join(str(value)[:40] for value in counts.index[:4]) + (
        ", …" if len(counts) > 4 else ""
    )
