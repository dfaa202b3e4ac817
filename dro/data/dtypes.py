"""Converting a column of a caller's data frame, of any dtype, to one of the kinds that an encoding takes."""

import numbers

import numpy as np
import pandas as pd

from dro.data.kinds import Kind, category, number_text
from dro.errors import UserError


def infer_kind(column: pd.Series) -> Kind:
    """An object or text column is a number if every value is one, unless a leading zero marks them as codes."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind in "fiub":
        return "number"
    if column.dtype.kind == "M" or pd.api.types.infer_dtype(column) in ("date", "datetime"):
        return "date"
    values = pd.Series(column.dropna().unique()).astype("str")
    is_numeric = pd.to_numeric(values, errors="coerce").notna() & ~values.str.match("0[0-9]")
    return "number" if is_numeric.all() else "category"


def convert_column(column: pd.Series, kind: Kind) -> object:
    """Return `column` as `kind`, with a default index. Dates with a time zone are converted to UTC."""
    column = column.reset_index(drop=True)
    if kind == "category":
        codes, values = pd.factorize(column)
        return category(codes, [_format_label(value) for value in values])
    try:
        if kind == "date":
            return pd.to_datetime(column.astype(object), utc=True).dt.tz_localize(None).dt.as_unit("s")
        converted = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise UserError(f"Column {column.name!r} must hold {kind}s: {error}") from error
    if np.isinf(converted).any():
        raise UserError(f"Column {column.name!r} holds infinity.")
    return converted


def _format_label(value: object) -> str:
    """3 and 3.0 get one label, since one missing value turns a column of integers into floats."""
    is_float = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
    return number_text(float(value)) if is_float else str(value)  # type: ignore[arg-type]
