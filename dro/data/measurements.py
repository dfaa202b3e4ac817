"""Numbers as hospitals write them: `>90`, `37.5 C`, `20:27` and `120/80`."""

import re
from collections.abc import Collection

import pandas as pd

from dro.data import spellings

CLOCK_UNIT = "h:mm"
"""The unit of a time of day or a duration, which is read as hours."""
PAIR_SUFFIXES = (" (first)", " (second)")
MIN_DISTINCT_COUNT = 11
"""With fewer distinct values, `>2`, `3a` or `20/40` is taken for a category's label."""
_MEASUREMENT = re.compile(
    r"^(?P<bound>[<>]=?|[≤≥])? ?(?P<number>[-+−]?[0-9.,]*[0-9])(?P<open_end>\+)? ?"
    r"(?P<unit>(?:[^\W\d_]|[°/])[^ ]{0,15}(?: old)?)?$"
)
_CLOCK = re.compile(r"^([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?(?: ?([ap])\.?m\.?)?$", re.IGNORECASE)
_PAIR = re.compile(r"^\s*([1-9][0-9]{0,2}) ?/ ?([1-9][0-9]{0,2})(?: ?mm ?Hg)?\s*$", re.IGNORECASE)


def split_measurements(values: pd.Series) -> pd.DataFrame:
    """Return, for each tidied value, its `number` as text (NaN if it has none), its `unit` and `is_censored`.

    A unit is in lower case, without dots, spaces or a plural s, and is empty if there is none.
    """
    is_plain = spellings.is_number(bare := spellings.bare(values))
    others = values[~is_plain]
    parts, clock = others.str.extract(_MEASUREMENT), others.str.extract(_CLOCK).dropna(subset=0)
    units = parts["unit"].str.casefold().str.replace(r"[. °]|(?<=[a-z]{2})s$", "", regex=True)
    result = pd.DataFrame({"number": bare.where(is_plain), "unit": "", "is_censored": False})
    result.loc[others.index, "number"] = parts["number"].str.replace("−", "-")
    result.loc[others.index, "unit"] = units.fillna("")
    result.loc[others.index, "is_censored"] = parts["bound"].notna() | parts["open_end"].notna()
    if len(clock):
        hours, half_day = clock[0].astype(float), clock[3].str.casefold()
        hours = hours.where(half_day.isna(), hours % 12 + 12 * (half_day == "p"))
        hours += clock[1].astype(float) / 60 + clock[2].astype(float).fillna(0) / 3_600
        result.loc[clock.index, "number"] = hours.map("{:.6f}".format)
        result.loc[clock.index, "unit"] = CLOCK_UNIT
    return result.assign(number=result["number"].where(spellings.is_number(result["number"].fillna(""))))


def find_pair_columns(cells: pd.DataFrame) -> list[str]:
    """Return the columns whose values are all like `120/80`."""
    names = []
    for name, column in cells.select_dtypes("str").items():
        if "/" in column.iloc[:200].str.cat():
            values = spellings.tidied(column.iloc[:5_000].dropna().drop_duplicates())
            values = values[~spellings.is_missing_among_numbers(values)]
            is_new = not any(f"{name}{suffix}" in cells.columns for suffix in PAIR_SUFFIXES)
            if is_new and len(values) >= MIN_DISTINCT_COUNT and values.map(_PAIR.match).notna().all():
                names.append(str(name))
    return names


def get_pair_name(name: str) -> str:
    """Return the column that `name` was split from, or else `name`."""
    return name.removesuffix(PAIR_SUFFIXES[0]).removesuffix(PAIR_SUFFIXES[1])


def split_pairs(cells: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """Return `cells` with two more columns after each of `names`. A value that is no pair goes into both."""
    cells = cells.copy(deep=False)
    for name in names:
        text = cells[name].astype("str")
        parts = text.str.extract(_PAIR)
        for index, suffix in enumerate(PAIR_SUFFIXES):
            cells.insert(cells.columns.get_loc(name) + 1 + index, f"{name}{suffix}", parts[index].fillna(text))
    return cells
