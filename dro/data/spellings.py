"""How people write numbers, dates and "missing". Each function takes a column's distinct, tidied values."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from dro.data.inputs import Array, sample
from dro.errors import UserError

_MISSING = r"|\?+|#.*[!?]|#?n/a|#n/?v|nan|nat|null|\\n|<na>|\(?(missing|blank)\)?"
_DASH = r"\.|-+|–|—"
_MISSING_AMONG_NUMBERS = r"n\.? ?[ad]\.?|none|nil|unknown|unk|[-+]?inf|not (available|done|known|recorded)"
_PLACEHOLDER_DATE = r"(9999|000[01])[-/.][0-9]{2}[-/.][0-9]{2}.*|([0-9]{1,2}[-/.]){2}9999.*|31dec9999.*"


def _number(mark: str, thousands: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{thousands} '’][0-9]{{3}})+)"
    return rf"[-+]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_DAY_AND_MONTH = r"([0-9]{1,2})[./-]([0-9]{1,2})[./-](?:[0-9]{4}|[0-9]{2})"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"([ T:][0-9]{1,2}:[0-9]{2}.{0,22})?"
_ISO = r"[0-9]{4}[./-][0-9]{1,2}[./-][0-9]{1,2}"
_NAMED = rf"[0-9]{{1,2}}[ -]?{_MONTH}[ -]?[0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"


def tidied(values: pd.Series) -> pd.Series:
    values = values.str.replace("[\\s\u00a0\u202f\u2009]+", " ", regex=True)
    wide = values.str.contains("[\uff10-\uff5a]")  # Digits and letters as East Asian keyboards type them.
    values = values.mask(wide, values[wide].str.normalize("NFKC"))
    return values.str.replace("[\u200b\ufeff]", "", regex=True).str.strip().str.normalize("NFC")


def means_missing(values: pd.Series) -> pd.Series:
    """In any column. A dash is a result where the column also holds a positive one, such as 2+."""
    has_positives = values.str.fullmatch(r"(?:[1-4]?\++|pos\.?|positive)", case=False).any()
    return values.str.fullmatch(f"(?:{_MISSING})", case=False) if has_positives else is_missing_marker(values)


def is_missing_marker(values: pd.Series) -> pd.Series:
    """Judges each value by itself, so a dash is always missing."""
    return values.str.fullmatch(f"(?:{_MISSING}|{_DASH})", case=False)


def means_missing_among_numbers(values: pd.Series) -> pd.Series:
    """Among words these may be values: the region "NA", the result "None"."""
    return values.str.fullmatch(f"(?:{_MISSING_AMONG_NUMBERS}|{_PLACEHOLDER_DATE})", case=False)


def is_missing_among_numbers(values: pd.Series) -> pd.Series:
    """Every spelling of "missing" for a column of numbers, dates or lists."""
    return is_missing_marker(values) | means_missing_among_numbers(values)


def coerce_numbers(values: pd.Series) -> pd.Series:
    """Return plain numbers, with either decimal mark, as floats; NaN for any other value."""
    return pd.to_numeric(values.str.replace(",", "."), errors="coerce")


def parse_codes(codes: Collection[str]) -> list[float]:
    """Return those of the declared missing `codes` that are numbers."""
    return list(coerce_numbers(pd.Series(list(codes), dtype="str")).dropna())


def matches_codes(values: pd.Series, codes: Collection[str]) -> pd.Series:
    """Return which values are one of the `codes`, as text in any letter case or as numbers."""
    if not codes:
        return values.isin(())
    numbers = coerce_numbers(values)
    return values.str.lower().isin([code.strip().lower() for code in codes]) | numbers.isin(parse_codes(codes))


def parse_plain_numbers(text: pd.Series) -> Array | None:
    """Convert a whole column of cells at once, as Arrow can the usual one. None if it needs a closer look."""
    sampled = text.iloc[sample(len(text), 500)].dropna()
    if not sampled.str.fullmatch(r"[-+0-9.eE]*").all() or text.str.contains("^[-+]?(?:0[0-9]|[0-9]{16})").any():
        return None
    if sampled.str.fullmatch(r"-?([1-9][0-9]{0,2}\.[0-9]{3}|[0-9]*)").all() and text.str.contains(r"\.").any():
        return None  # 1.234 may be a thousand and more.
    with suppress(pa.ArrowInvalid):
        values: Array = pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        if np.isfinite(values).sum() == (text.fillna("") != "").sum():
            return values
    return None


def bare(values: pd.Series, *, brackets_negate: bool = True) -> pd.Series:
    """Without a per cent or currency sign, and with plain minus signs."""
    values = values.str.replace("−", "-").str.replace(r"^([0-9.,]+)-$", r"-\1", regex=True)
    if brackets_negate:
        values = values.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return values.str.replace(r"^(-?)[$€£] ?| ?[%$€£]$", r"\1", regex=True)


def fits(values: pd.Series) -> dict[str, pd.Series]:
    """For each decimal mark, which values are numbers under it."""
    return {mark: values.str.fullmatch(pattern) for mark, pattern in _NUMBER.items()}


def is_number(values: pd.Series) -> pd.Series:
    """Return which values are numbers under either decimal mark."""
    fit = fits(values)
    return fit["."] | fit[","]


def proven_marks(fit: dict[str, pd.Series]) -> set[str]:
    """The decimal marks that some value needs."""
    return {mark for mark, other in (".,", ",.") if (fit[mark] & ~fit[other]).any()}


def numbers(name: str, values: pd.Series, marks_in_file: set[str], decimal: str | None) -> pd.Series:
    """Values that each fit a mark, as numbers. Only a value like 1,234 needs the column or the file to decide."""
    fit = fits(values)
    mark = "."
    if len(doubtful := values[fit["."] & fit[","] & values.str.contains("[.,]")]):
        marks = proven_marks(fit)
        if len(marks) != 1 and decimal:
            marks = {decimal}
        elif not marks:
            comma = doubtful.str.contains(",").any()
            marks = marks_in_file if comma else marks_in_file | {"."}
        if len(marks) != 1:
            raise UserError(
                f"In column {name!r}, {doubtful.iloc[0]!r} could hold a decimal mark or a thousands separator. "
                "Say which decimal mark the file uses (`decimal`)."
            )
        (mark,) = marks
    with_comma = fit[","] & ((mark == ",") | ~fit["."])
    plain = values.str.replace(",", "").mask(with_comma, values.str.replace(".", "").str.replace(",", "."))
    return plain.str.replace("[ '’]", "", regex=True).astype(float)


def is_date(values: pd.Series) -> pd.Series:
    return values.str.fullmatch(f"(?:{_ISO}|{_DAY_AND_MONTH}|{_NAMED}){_TIME}", case=False)


def proven_orders(values: pd.Series) -> set[bool]:
    """Whether some date needs the day first (True), and whether some needs the month first (False)."""
    return {first for first, over in zip((True, False), (_day_and_month(values) > 12).any(), strict=True) if over}


def _day_and_month(values: pd.Series) -> pd.DataFrame:
    return values.str.extract(re.compile(f"^{_DAY_AND_MONTH}")).astype(float)


def dates(name: str, values: pd.Series, day_first: bool | None) -> pd.Series:
    """Raises where the order of day and month cannot be told, or a date does not exist."""
    values = values.str.replace(r"^([0-9]{2}[A-Za-z]{3}[0-9]{2,4}):", r"\1 ", regex=True)  # As SAS writes a time.
    parts, proven = _day_and_month(values), proven_orders(values)
    short = parts[0].notna()
    if len(proven) == 2 or (not proven and day_first is None and (short & (parts[0] != parts[1])).any()):
        raise UserError(
            f"In column {name!r}, {values[short].iloc[0]!r} could start with the day or the month, so the "
            "column is not read as dates. Say which comes first (`day_first`)."
        )
    parsed = pd.concat(
        pd.to_datetime(some, format="mixed", dayfirst=first, errors="coerce", utc=True).dt.as_unit("s")
        for some, first in ((values[short], proven.pop() if proven else bool(day_first)), (values[~short], False))
    ).reindex(values.index)
    if parsed.isna().any():
        raise UserError(f"In column {name!r}, {values[parsed.isna()].iloc[0]!r} is no date.")
    parsed = parsed.dt.tz_localize(None)
    # A year of two digits is never in the future, since it is most often that of a birth.
    is_future = (parsed > pd.Timestamp.now()) & ~values.str.contains("[0-9]{4}")
    return parsed.mask(is_future, parsed - pd.DateOffset(years=100)).dt.as_unit("s")


def convert_timestamps(column: pd.Series) -> pd.Series:
    """Return local times in seconds. The years 1 and 9999 are databases' placeholders, and so missing."""
    column = column.dt.tz_localize(None).dt.as_unit("s")
    return column.mask(column.dt.year.isin((1, 9999)))
