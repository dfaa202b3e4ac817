"""Scores per group.

Predictions are `[models, rows]`: the positive class's probability for two classes, else class numbers; or
`[models, rows, outputs]` for regression. Every metric is a mean, over a group's strata, of the mean of one
value a row. So one sparse product scores a whole stack, and one bootstrap serves every metric.
"""

from dataclasses import dataclass
from math import isnan

import numpy as np
from scipy.sparse import csc_array

from dro.data.inputs import Array
from dro.experiment import Metric, Selection

METRIC_NAMES: dict[Metric, str] = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auroc": "AUROC",
    "sensitivity": "sensitivity",
    "mse": "MSE",
}
NEVER_WORST = 10
"""A group with fewer rows is never the worst, unless all are that small."""
DEFAULT_THRESHOLD = 0.5


def decisions(predictions: Array, threshold: float | Array = DEFAULT_THRESHOLD) -> Array:
    """Return class indices from a classifier's predictions. `threshold` applies to the scores of two classes."""
    return (predictions >= threshold).view(np.uint8) if predictions.dtype.kind == "f" else predictions


def shown(metric: Metric, value: float | None) -> str:
    if value is None or isnan(value):
        return "undefined"
    if metric == "mse":
        return np.format_float_positional(value, 3, fractional=False, trim="-")
    return f"{value:.3f}" if metric == "auroc" else f"{value:.1%}"


def shown_change(metric: Metric, change: float) -> str:
    if np.isnan(change):
        return "undefined"
    return ("−" if change < 0 else "+") + shown(metric, abs(change)).removesuffix("%")


class Scorer:
    def __init__(self, metric: Metric, truth: Array, groups: Array, count: int) -> None:
        self.metric, self.truth, self.groups = metric, truth, groups
        self.sign = -1 if metric == "mse" else 1
        self.sizes = np.bincount(groups, minlength=count)
        by_class = metric in ("balanced_accuracy", "auroc", "sensitivity")
        strata = max(2, int(truth.max(initial=0)) + 1) if by_class else 1
        self.cells = groups.astype(np.intp) * strata + (truth if by_class else 0)
        self.cell_sizes = np.bincount(self.cells, minlength=count * strata).reshape(count, strata)
        counted = (self.cell_sizes > 0) & (np.arange(strata) == 1 if metric == "sensitivity" else True)
        self.defined = counted.sum(1) >= (2 if metric in ("balanced_accuracy", "auroc") else 1)
        self.cell_shares = counted / np.maximum(counted.sum(1, keepdims=True), 1)
        ones, starts = np.ones(len(groups), np.float32), np.arange(len(groups) + 1)
        self._members = csc_array((ones, self.cells, starts), (count * strata, len(groups))).tocsr()
        large = self.defined & (self.sizes >= NEVER_WORST)
        self.eligible = large if large.any() else self.defined

    def __call__(self, predictions: Array) -> Array:
        """`[models, groups]`, NaN where undefined."""
        return self.scores_of(self.row_values(predictions))

    def row_values(self, predictions: Array, threshold: float | Array = DEFAULT_THRESHOLD) -> Array:
        """`[models, rows]`"""
        if self.metric == "mse":
            errors: Array = np.square(predictions - self.truth).mean(2)
            return errors
        if self.metric == "auroc":
            return self._placements(predictions)
        correct: Array = decisions(predictions, threshold) == self.truth
        return correct

    def cell_means(self, values: Array) -> Array:
        """`[models, groups, strata]`"""
        sums = (self._members @ values.T).T.reshape(len(values), *self.cell_sizes.shape)
        means: Array = sums / np.maximum(self.cell_sizes, 1)
        return means

    def compute_influences(self, values: Array) -> Array:
        """Return each row's first-order effect on its group's score, from `values` `[row_count]`."""
        # A ranking counts every pair from both its rows (DeLong), which doubles each row's influence.
        weights = self.cell_shares / np.maximum(self.cell_sizes, 1) * (2 if self.metric == "auroc" else 1)
        influences: Array = (values - self.cell_means(values[None]).ravel()[self.cells]) * weights.ravel()[self.cells]
        return influences

    def scores_of(self, values: Array) -> Array:
        return np.where(self.defined, (self.cell_means(values) * self.cell_shares).sum(2), np.nan)

    def worst(self, scores: Array) -> Array:
        """The worst eligible group's score along the last axis; NaN if none is defined."""
        if not self.eligible.any():
            return np.full(scores.shape[:-1], np.nan)
        worst: Array = (np.min if self.sign > 0 else np.max)(scores.T[self.eligible], 0).T
        return worst

    def mean(self, scores: Array) -> float:
        """Over the groups that could be the worst."""
        return float(scores[self.eligible].mean()) if self.eligible.any() else np.nan

    def worst_group(self, scores: Array) -> int:
        return int(np.where(self.eligible, self.sign * scores, np.inf).argmin())

    def overall(self) -> "Scorer":
        return Scorer(self.metric, self.truth, np.zeros_like(self.groups), 1)

    def _placements(self, predictions: Array) -> Array:
        """For each row, the share of its group's other class that it is ranked rightly against; ties are half."""
        values = np.zeros(predictions.shape)
        cells = np.split(self._members.indices, self._members.indptr[1:-1])
        for group in np.flatnonzero(self.defined):
            sides = cells[2 * group : 2 * group + 2]
            for scores, placed in zip(predictions, values, strict=True):
                # Searching is several times faster when what is sought is in order too.
                negatives, positives = (rows[scores[rows].argsort()] for rows in sides)
                low, high = scores[negatives], scores[positives]
                placed[positives], placed[negatives] = _share_below(low, high), 1 - _share_below(high, low)
        return values


def _share_below(ranked: Array, values: Array) -> Array:
    return (ranked.searchsorted(values, "left") + ranked.searchsorted(values, "right")) / (2 * len(ranked))


@dataclass(frozen=True)
class Judge:
    """One merit a model, for choosing checkpoints and settings; higher is better."""

    scorer: Scorer

    @classmethod
    def of(cls, selection: Selection, metric: Metric, truth: Array, groups: Array) -> "Judge":
        if selection == "worst_class" and metric != "mse":
            metric, groups = "accuracy", truth
        elif selection == "average":
            groups = np.zeros_like(groups)
        return cls(Scorer(metric, truth, groups, int(groups.max()) + 1))

    def __call__(self, predictions: Array) -> Array:
        with np.errstate(all="ignore"):  # A diverged model's predictions overflow.
            return self.scorer.sign * self.scorer.worst(self.scorer(predictions))
