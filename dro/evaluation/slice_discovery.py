"""Short rules for where a model is weak, searched on one set of rows and confirmed on another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.kinds import kind_of
from dro.data.table import passes_filter
from dro.evaluation.comparison import Comparison
from dro.evaluation.gaps import Gap, GroupGaps
from dro.experiment import Filter, Metric
from dro.groups.grouping import by_rule

MIN_SLICE_SIZE = 30
MAX_COLUMN_COUNT = 300
MAX_CONDITION_COUNT = 100
MAX_SLICE_COUNT = 5
MIN_SEARCH_Z_SCORE = 2
Rule = tuple[Filter, ...]


@dataclass(frozen=True)
class Slice:
    rule: Rule
    gap: Gap
    """Against all other rows, on the confirmation rows."""


def confirm_slices(rules: list[Rule], frame: pd.DataFrame, comparison: Comparison, method_name: str) -> list[Slice]:
    """Test each rule as a group. `frame` holds the rows of `comparison`, which the search must not have seen."""
    slices = []
    for rule in rules:
        scored = replace(comparison, grouping=by_rule(frame, rule)).by_group[method_name]
        slices.append(Slice(rule, GroupGaps(scored, comparison.truth, comparison.patients, len(rules)).get_gap(0)))
    return slices


def search_rules(frame: pd.DataFrame, labels: Array, is_correct: Array, metric: Metric) -> list[Rule]:
    """Return rules of one or two conditions that overlap little and have more errors than their classes explain.

    `labels` holds the class index of each row of `frame`, and `is_correct` its share of correct decisions.
    """
    conditions = [each for name in frame.columns[:MAX_COLUMN_COUNT] for each in _list_conditions(frame[name])]
    if not conditions or len(frame) < 2 * MIN_SLICE_SIZE:
        return []
    shortfalls, variances = _compute_shortfalls(labels, is_correct, metric)
    masks = np.array([passes_filter(frame, condition) for condition in conditions], np.float32)
    strongest = np.argsort(-(masks @ shortfalls) / np.sqrt(masks @ variances + 1e-9))[:MAX_CONDITION_COUNT]
    masks = masks[strongest]
    sizes = masks @ masks.T
    z_scores = (masks * shortfalls) @ masks.T / np.sqrt((masks * variances) @ masks.T + 1e-9)
    z_scores[(sizes < MIN_SLICE_SIZE) | (sizes > len(frame) / 2)] = 0
    z_scores = np.triu(z_scores) * (1 + 0.1 * np.eye(len(strongest)))  # A second condition must add a tenth.
    is_covered, rules = np.zeros(len(frame), bool), list[Rule]()
    for flat_index in np.argsort(-z_scores, axis=None)[:1_000]:
        first, second = np.unravel_index(flat_index, z_scores.shape)
        if z_scores[first, second] < MIN_SEARCH_Z_SCORE or len(rules) == MAX_SLICE_COUNT:
            break
        row_mask = masks[first] * masks[second] > 0
        if is_covered[row_mask].mean() < 0.5:
            is_covered |= row_mask
            rules.append(tuple(conditions[strongest[index]] for index in dict.fromkeys((first, second))))
    return rules


def _compute_shortfalls(labels: Array, is_correct: Array, metric: Metric) -> tuple[Array, Array]:
    """Return each row's correctness below its class's mean, with `metric`'s class weights, and its variance."""
    class_sizes = np.maximum(np.bincount(labels), 1)
    shortfalls = (np.bincount(labels, is_correct) / class_sizes)[labels] - is_correct
    if metric == "sensitivity":
        shortfalls *= labels == 1
    elif metric != "accuracy":
        shortfalls *= len(labels) / class_sizes[labels]
    variances = (np.bincount(labels, np.square(shortfalls)) / class_sizes)[labels]
    return shortfalls.astype(np.float32), variances.astype(np.float32)


def _list_conditions(column: pd.Series) -> Iterator[Filter]:
    name = str(column.name)
    if kind_of(column) == "category":
        counts = column.value_counts()
        yield from (Filter(column=name, values=(value,)) for value in counts.index[counts >= MIN_SLICE_SIZE][:30])
    elif kind_of(column) == "number" and column.notna().any():
        for cut in sorted({float(f"{cut:.3g}") for cut in column.quantile([0.1, 0.25, 0.5, 0.75, 0.9], "lower")}):
            yield from (Filter(column=name, min=cut), Filter(column=name, max=cut))
