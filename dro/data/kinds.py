"""The kinds of column. A column's dtype is its kind, so a frame describes itself."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.errors import UserError

Kind = Literal["number", "category", "date", "list", "text"]
MISSING = "(missing)"


def kind_of(column: pd.Series) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if isinstance(column.dtype, pd.ArrowDtype):
        return "list"
    kinds: dict[str, Kind] = {"f": "number", "M": "date"}
    return kinds.get(column.dtype.kind, "text")


def as_numbers(column: pd.Series) -> Array:
    """A number column as it is, or a date column in days; NaN where missing."""
    if kind_of(column) == "date":
        column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return np.asarray(column, dtype=float)


def require_numbers(column: pd.Series) -> Array:
    try:
        return as_numbers(column)
    except (ValueError, TypeError):
        raise UserError(f"{column.name!r} does not hold numbers.") from None


def as_category(column: pd.Series) -> pd.Series:
    if kind_of(column) in ("list", "date"):
        raise UserError(f"{column.name!r} holds {kind_of(column)}s, not categories.")
    if kind_of(column) == "category":
        return column
    codes, values = pd.factorize(column)
    labels = [value if isinstance(value, str) else number_text(value) for value in values]
    return pd.Series(category(codes, list(labels)), column.index)


def natural(text: str) -> list[float | str]:
    """A sort key that puts site 2 before site 10, whatever the letter case."""
    return [float(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", text.casefold()))]


def category(codes: Array, labels: list[str | None]) -> pd.Categorical:
    """Row n holds `labels[codes[n]]`. Equal labels merge; None, like the code -1, is missing."""
    # The label breaks ties, such as "Aa" and "aa": set order differs between processes.
    distinct = sorted({label for label in labels if label is not None}, key=lambda label: (natural(label), label))
    order = {label: n for n, label in enumerate(distinct)}
    positions = np.array([-1 if label is None else order[label] for label in (*labels, None)])
    return pd.Categorical.from_codes(positions[codes], pd.Index(list(order), dtype="str"))


def relabelled(column: pd.Series, labels: dict[str, str]) -> pd.Categorical:
    values = [labels.get(value, value) for value in column.cat.categories]
    return category(column.cat.codes.to_numpy(), values)


def number_text(value: float) -> str:
    return f"{value + 0.0:.15g}"
