"""What sets each group apart, in plain words."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dro.data.inputs import Array, sample
from dro.data.kinds import kind_of
from dro.data.lists import Lists
from dro.groups.grouping import Grouping, band, is_whole, levels, phrase

ROWS = 20_000
MOST_COLUMNS = 200
_VAGUE_LABEL = re.compile(
    r"[\W\d]|(under|over|low|high|normal|good|poor|mild|moderate|severe|positive|negative|never)\b", re.I
)
Trait = tuple[int, float, str]
"""A group, how strongly the trait marks it from 0 to 1, and its words."""


def traits(frame: pd.DataFrame, columns: tuple[str, ...], ids: Array, *, most: int) -> list[list[str]]:
    """For each group, its `most` telling traits: categories first, as in "Women, 58 and over"."""
    rows, count = sample(len(frame), ROWS), int(ids.max()) + 1
    some = frame[list(columns[:MOST_COLUMNS])].iloc[rows]
    found: list[list[tuple[float, bool, str]]] = [[] for _ in range(count)]
    for name in some.columns:
        number = kind_of(some[name]) == "number"
        for group, strength, words in (_ranges if number else _common_values)(some[name], ids[rows], count):
            if strength > 0.15:
                found[group].append((strength, number, words))
    strongest = (sorted(candidates, reverse=True)[:most] for candidates in found)
    return [[words for *_, words in sorted(kept, key=lambda t: (t[1], " " in t[2]))] for kept in strongest]


def profiles(frame: pd.DataFrame, features: tuple[str, ...], target: str, grouping: Grouping) -> pd.DataFrame:
    """One row a group: its size, its outcome, and the share of its inputs that is missing."""
    sizes, blanks = grouping.sizes, frame[list(features)].isna().to_numpy().sum(1)
    return pd.DataFrame(
        {
            "group": grouping.names,
            "rows": sizes,
            "outcome": _outcomes(frame[target], grouping),
            "missing": np.bincount(grouping.ids, blanks, len(sizes)) / np.maximum(sizes * len(features), 1),
        }
    )


def _outcomes(outcome: pd.Series, grouping: Grouping) -> list[str]:
    """The positive class's rate, the commonest class's, or the mean."""
    sizes = np.maximum(grouping.sizes, 1)
    if kind_of(outcome) == "number":
        return [f"mean {mean:.3g}" for mean in np.bincount(grouping.ids, outcome, len(sizes)) / sizes]
    classes = list(outcome.cat.categories)
    shares = _counts(grouping.ids, outcome.cat.codes.to_numpy(), len(sizes), len(classes)) / sizes[:, None]
    shown = np.ones(len(sizes), int) if len(classes) == 2 else shares.argmax(1)
    return [f"{row[n]:.0%} {phrase(outcome, classes[n])}" for row, n in zip(shares, shown, strict=True)]


def _counts(ids: Array, codes: Array, groups: int, values: int) -> Array:
    return np.bincount(ids.astype(np.intp) * values + codes, minlength=groups * values).reshape(groups, values)


def _common_values(column: pd.Series, ids: Array, count: int) -> Iterator[Trait]:
    if kind_of(column) == "list":
        lists = Lists.of(column)
        counts = _counts(np.repeat(ids, np.diff(lists.offsets)), lists.codes, count, len(lists.items))
        labels = lists.items
    else:
        codes, labels = levels(column)
        counts = _counts(ids, codes, count, len(labels))
    if not labels:
        return
    shares = counts / np.maximum(np.bincount(ids, minlength=count), 1)[:, None]
    lifts = np.where(shares >= 0.6, shares - counts.sum(0) / len(ids), 0)
    for group, best in enumerate(lifts.argmax(1)):
        hedge = "" if shares[group, best] >= 0.95 else "mostly "
        if lifts[group, best] > 0:
            is_vague = _VAGUE_LABEL.match(labels[best]) and phrase(column, labels[best]) == labels[best]
            words = f"{column.name}: {labels[best]}" if is_vague else phrase(column, labels[best])
            yield group, lifts[group, best], hedge + words


def _ranges(column: pd.Series, ids: Array, count: int) -> Iterator[Trait]:
    """The range that holds all but the outer 1% of a group, open where the table's range ends too."""
    ordered, whole = np.sort(column.dropna().to_numpy()), is_whole(column)
    grouped, blank_shares = column.groupby(ids), column.isna().groupby(ids).mean()
    bounds = zip(grouped.quantile(0.005, "lower").items(), grouped.quantile(0.995, "higher"), strict=True)
    for (group, low), high in bounds:
        if (blank_share := blank_shares[group]) > 0.4:
            if blank_share >= 0.6:
                yield (
                    group,
                    blank_share - column.isna().mean(),
                    f"{'' if blank_share >= 0.95 else 'mostly '}no {column.name} recorded",
                )
            continue
        below, within = np.searchsorted(ordered, low), np.searchsorted(ordered, high, "right")
        low, high = (low, high + 1) if whole else (float(f"{low:.3g}"), float(f"{high:.3g}"))
        words = band(
            low if below > 0.02 * len(ordered) else None, high if within < 0.98 * len(ordered) else None, whole=whole
        )
        yield (
            group,
            1 - (within - below) / len(ordered),
            phrase(column, words) + (" or not recorded" if blank_share > 0.05 else ""),
        )
