"""Groups from columns, their bands and their intersections, with names a person can read."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.kinds import MISSING, category, kind_of, number_text
from dro.data.table import column, passes_filter
from dro.errors import UserError, within_limit
from dro.experiment import MAX_GROUPS, Filter, Groups

MOST_UNBANDED = 10
MAX_NUMBERED_GROUP_COUNT = 30
POOLED = "(rare groups)"
_NEEDS_ITS_COLUMN = re.compile(r"[^a-z]*|.{0,2}|yes|true|false|none|other|cannot assess|\(missing\)", re.I)


@dataclass(frozen=True, eq=False)
class Grouping:
    ids: Array
    """Each row's place in `names`."""
    names: tuple[str, ...]
    notes: list[str] = field(default_factory=list)

    @property
    def sizes(self) -> Array:
        return np.bincount(self.ids, minlength=len(self.names))

    def of(self, rows: Array) -> "Grouping":
        """The same groups for some of the rows. Names keep their places, and so their colours."""
        return Grouping(self.ids[rows], self.names)


def by_columns(
    frame: pd.DataFrame, by: tuple[str, ...], bands: dict[str, tuple[float, ...]] | None = None, pool_below: int = 0
) -> Grouping:
    """One group for each combination that occurs. `bands` gives the values at which a new band starts."""
    bands, by = bands or {}, tuple(dict.fromkeys(by))
    for name in bands:
        if kind_of(column(frame, name)) != "number":
            raise UserError(f"Only a number can be cut into bands, and {name!r} is a {kind_of(frame[name])}.")
    if not by:
        return Grouping(np.zeros(len(frame), np.int32), ("Everyone",))
    parts = [levels(column(frame, name), bands.get(name)) for name in by]
    ids = np.zeros(len(frame), np.int64)
    for codes, labels in parts:
        ids, _ = pd.factorize(ids * len(labels) + codes, sort=True)
    sizes, example = np.bincount(ids), np.empty(ids.max() + 1, np.intp)
    example[ids] = np.arange(len(ids))
    kept = np.flatnonzero(sizes >= pool_below)
    within_limit(len(kept), MAX_GROUPS, f"groups from {', '.join(map(repr, by))}", "Pool the rare ones.")
    names = []
    for row in example[kept]:
        values = [labels[codes[row]] for codes, labels in parts]
        plain = len(by) == 1
        names.append(", ".join(v if plain else phrase(frame[n], v) for n, v in zip(by, values, strict=True)))
    places = np.full(len(sizes), len(kept), np.int32)
    places[kept] = np.arange(len(kept))
    notes = []
    if len(kept) < len(sizes):
        names.append(POOLED)
        notes.append(f"{len(sizes) - len(kept):,} groups with under {pool_below:,} rows are pooled.")
    return Grouping(places[ids], distinct(names), notes)


def passes_rule(frame: pd.DataFrame, rule: tuple[Filter, ...]) -> Array:
    """Return the mask of the rows that pass every condition; all rows for an empty rule."""
    row_mask = np.ones(len(frame), bool)
    for condition in rule:
        row_mask &= passes_filter(frame, condition)
    return row_mask


def by_rule(frame: pd.DataFrame, rule: tuple[Filter, ...]) -> Grouping:
    """Group 0 holds the rows that pass `rule`, and group 1 the others. Either may be empty."""
    return Grouping((~passes_rule(frame, rule)).astype(np.int32), (rule_words(rule), "Everyone else"))


def uses_target(groups: Groups, outcome_columns: Collection[str]) -> bool:
    """Return whether a row's group depends on its outcome, and so is unknown when the prediction is made."""
    return any(name in outcome_columns for name in groups.columns)


def group_by_subset(frame: pd.DataFrame, groups: Groups, columns: Collection[str]) -> Grouping:
    """Return the coarser grouping that the conditions of `groups` on `columns` define; one group for clusters."""
    if rule := tuple(condition for condition in groups.rule if condition.column in columns):
        return by_rule(frame, rule)
    return by_columns(frame, tuple(name for name in groups.by if name in columns), groups.bands, groups.pool_below)


def rule_words(rule: tuple[Filter, ...]) -> str:
    words = []
    for condition in rule:
        if condition.kept_values is not None:
            words.append(f"{condition.column}: {' or '.join(condition.kept_values)}")
        for bound, side in ((condition.min, "more"), (condition.max, "less")):
            if bound is not None:
                words.append(f"{condition.column} {number_text(bound)} or {side}")
    return ", ".join(words)


def levels(values: pd.Series, edges: tuple[float, ...] | None = None) -> tuple[Array, list[str]]:
    """Each row's level and the levels' labels. The last is for missing values."""
    kind = kind_of(values)
    if kind == "list":
        raise UserError(f"{values.name!r} holds lists, so rows cannot be grouped by it.")
    if kind == "date":
        values = values.dt.year.astype(float)
    if kind in ("number", "date") and (edges or needs_bands(values)):
        cuts = sorted(set(edges or default_edges(values)))
        codes = np.where(values.isna(), -1, np.searchsorted(cuts, values, "right"))
        whole = is_whole(values) and all(cut % 1 == 0 for cut in cuts)
        labels = [band(low, high, whole=whole) for low, high in pairwise([None, *cuts, None])]
    elif kind in ("number", "date"):
        codes, numbers = pd.factorize(values, sort=True)
        labels = [number_text(number) for number in numbers]
    else:
        codes, texts = (values.cat.codes, values.cat.categories) if kind == "category" else pd.factorize(values)
        labelled = values.array if kind == "category" else category(codes, list(texts))
        codes, labels = labelled.codes, list(labelled.categories)
    return np.where(codes < 0, len(labels), codes.astype(np.intp)), [*labels, MISSING]


def needs_bands(values: pd.Series) -> bool:
    """Return whether numbers are too many for one group each. Sites numbered 1 to 16, say, are not."""
    unique = np.sort(values.dropna().unique())
    is_numbering = len(unique) <= MAX_NUMBERED_GROUP_COUNT and (unique == np.arange(1, len(unique) + 1)).all()
    return len(unique) > MOST_UNBANDED and not is_numbering


def default_edges(values: pd.Series) -> tuple[float, ...]:
    """The quartiles, rounded for reading."""
    quartiles = values.dropna().quantile([0.25, 0.5, 0.75], interpolation="higher")
    edges = {float(edge if is_whole(values) else f"{edge:.3g}") for edge in quartiles}
    return tuple(sorted(edge for edge in edges if edge > values.min())) or (values[values > values.min()].min(),)


def is_whole(values: pd.Series) -> bool:
    numbers = values.to_numpy()
    return bool(((numbers == numbers.round()) | np.isnan(numbers)).all())


def band(low: float | None, high: float | None, *, whole: bool) -> str:
    """The values from `low` up to, but not including, `high`."""
    if low is None:
        return "any" if high is None else f"under {number_text(high)}"
    if high is None:
        return f"{number_text(low)} and over"
    if not whole:
        return f"{number_text(low)} to under {number_text(high)}"
    return number_text(low) if high - 1 == low else f"{number_text(low)} to {number_text(high - 1)}"


def phrase(values: pd.Series, label: str) -> str:
    """A value, with its column's name unless it speaks for itself."""
    name = str(values.name)
    if kind_of(values) in ("number", "date") and label != MISSING:
        return label if name.casefold() == "age" else f"{name} {label}"
    return f"{name}: {label}" if _NEEDS_ITS_COLUMN.fullmatch(label) else label


def distinct(names: list[str]) -> tuple[str, ...]:
    taken: dict[str, None] = {}
    for base in names:
        name, copies = base, 1
        while name in taken:
            name = f"{base} ({(copies := copies + 1)})"
        taken[name] = None
    return tuple(taken)
