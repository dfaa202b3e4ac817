"""Like with like: each group's score against the same score in the other groups.

Rows are compared within strata, which for a classifier are the true classes. The other groups are reweighted to the
group's own mix of strata (indirect standardisation), so that prevalence alone never makes a gap.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.evaluation.methods import Scored
from dro.evaluation.scores import NEVER_WORST
from dro.evaluation.significance import FAMILYWISE_ERROR_RATE, Outcome, classify_interval, get_margin
from dro.experiment import Metric


@dataclass(frozen=True)
class Gap:
    group: int
    metric: Metric
    class_index: int | None
    """Set if the scores are the recall of one of two classes: 1 for sensitivity, 0 for specificity."""
    score: float
    reference_score: float
    """That of the other groups; NaN if none of their rows shares a stratum with this group."""
    row_count: int
    outcome: Outcome

    @property
    def shortfall(self) -> float:
        """How much worse the group's score is than the reference."""
        return (self.score - self.reference_score) * (1 if self.metric == "mse" else -1)

    @property
    def is_failure(self) -> bool:
        return self.outcome == Outcome.WORSE and self.shortfall >= get_margin(self.metric, self.reference_score)


class GroupGaps:
    """The gaps of one method. Of `family_count` such sets of tests, all intervals hold together at 95%.

    With two classes, a group also fails if one class's recall is worse and the other's is not better, since an
    average over both classes would hide much of that gap.
    """

    def __init__(self, scored: Scored, strata: Array, patients: Array | None, family_count: int = 1) -> None:
        self._scorer = scorer = scored.bootstrap.scorer
        # AUROC has no row values in a group that lacks a class.
        row_mask = scorer.defined[scorer.groups] if scorer.metric == "auroc" else np.ones(len(strata), bool)
        self._shape = (len(scorer.sizes), max(2, int(strata.max(initial=0)) + 1))
        self._cells = (scorer.groups.astype(np.intp) * self._shape[1] + strata)[row_mask]
        self._counts = self._sum_cells(None)
        self._rest_counts = self._counts.sum(0) - self._counts
        self._is_shared = (self._counts > 0) & (self._rest_counts > 0)
        values = scored.row_values[row_mask].astype(float)
        self._means, self._rest_means = self._compute_means(values)
        self._variances, self._increments = self._compute_variances(
            values, None if patients is None else patients[row_mask]
        )
        self._seed_gaps = np.array(
            [np.subtract(*self._compute_means(seed[row_mask])) for seed in scored.seed_row_values]
        )
        self._is_binary = scorer.metric != "mse" and self._shape[1] == 2
        self._has_recall_test = np.zeros(self._shape, bool)
        if self._is_binary and scorer.metric in ("accuracy", "balanced_accuracy"):
            self._has_recall_test = (self._counts >= NEVER_WORST) & self._is_shared.all(1, keepdims=True)
        test_count = max(1, int(scorer.eligible.sum() + self._has_recall_test.sum())) * family_count
        self._critical_value = NormalDist().inv_cdf(1 - FAMILYWISE_ERROR_RATE / 2 / test_count)

    def get_gap(self, group: int) -> Gap:
        """Return a failed recall of `group` if it has one, and otherwise its gap in the metric."""
        unadjusted = NormalDist().inv_cdf(1 - FAMILYWISE_ERROR_RATE / 2)
        for class_index in np.flatnonzero(self._has_recall_test[group])[::-1]:
            gap = self._test_gap(group, np.eye(2)[class_index], self._critical_value)
            if (
                gap.is_failure
                and self._test_gap(group, np.eye(2)[1 - class_index], unadjusted).outcome != Outcome.BETTER
            ):
                return gap
        if self._scorer.metric in ("accuracy", "mse"):
            weights = self._counts[group] / max(1, self._counts[group].sum())
        else:
            weights = self._scorer.cell_shares[group]
        return self._test_gap(group, weights, self._critical_value)

    def _test_gap(self, group: int, weights: Array, critical_value: float) -> Gap:
        """`weights` `[stratum_count]` sums to 1."""
        metric, counted = self._scorer.metric, np.flatnonzero(weights)
        class_index = int(counted[0]) if self._is_binary and len(counted) == 1 else None
        row_count = int(self._counts[group, counted].sum())
        score = float(weights @ self._means[group]) if len(counted) else np.nan
        if not self._is_shared[group, counted].any():
            return Gap(group, metric, class_index, score, np.nan, row_count, Outcome.INCONCLUSIVE)
        reference_score = float(weights @ self._rest_means[group])
        # A ranking counts every pair from both its rows (DeLong), which doubles each row's influence.
        variance = np.square(weights) @ self._variances[group] * (4 if metric == "auroc" else 1)
        if (seed_count := len(self._seed_gaps)) > 1:
            variance += (self._seed_gaps[:, group] @ weights).var(ddof=1) / seed_count
        half_width = critical_value * np.sqrt(variance) + (weights * self._increments[group]).max() / 2
        change, outcome = score - reference_score, Outcome.INCONCLUSIVE
        if self._scorer.eligible[group]:
            outcome = classify_interval(metric, change - half_width, change + half_width, reference_score)
        return Gap(group, metric, class_index, score, reference_score, row_count, outcome)

    def _sum_cells(self, values: Array | None) -> Array:
        return np.bincount(self._cells, values, self._shape[0] * self._shape[1]).reshape(self._shape)

    def _compute_means(self, values: Array) -> tuple[Array, Array]:
        """Return each cell's mean, and that of its stratum in the other groups; its own where they have no rows."""
        sums = self._sum_cells(values)
        means = sums / np.maximum(self._counts, 1)
        return means, np.where(self._is_shared, (sums.sum(0) - sums) / np.maximum(self._rest_counts, 1), means)

    def _compute_variances(self, values: Array, patients: Array | None) -> tuple[Array, Array]:
        """Return the variance of each cell's gap, and the gap's smallest increment for a continuity correction.

        Each side takes the larger of its own and the pooled variance: with few rows either alone is too small in
        one tail. A side with repeated patients counts as fewer rows, by its design effect.
        """
        is_share, totals = self._scorer.metric != "mse", np.maximum(self._counts.sum(0), 1)
        sums, squares = self._sum_cells(values), self._sum_cells(np.square(values))
        residuals = values - (sums.sum(0) / totals)[self._cells % self._shape[1]]
        row_squares = patient_squares = self._sum_cells(np.square(residuals))
        if patients is not None:
            by_patient = np.square(pd.Series(residuals).groupby([self._cells, patients], sort=False).sum())
            cells = by_patient.index.get_level_values(0)
            patient_squares = np.bincount(cells, by_patient, sums.size).reshape(self._shape)
        statistics = np.array([self._counts, sums, squares, row_squares, patient_squares])
        variances, increments = np.zeros(self._shape), np.zeros(self._shape)
        for counts, side_sums, side_squares, by_row, clustered in (
            statistics,
            statistics.sum(1, keepdims=True) - statistics,
        ):
            effective_counts = np.maximum(counts, 1) / np.maximum(clustered / np.maximum(by_row, 1e-12), 1)
            # A share gets one more success and one more failure (Agresti and Caffo).
            padded_counts = np.maximum(counts + 2 * is_share, 1)
            side_variances = (side_squares + is_share) / padded_counts - np.square(
                (side_sums + is_share) / padded_counts
            )
            variances += np.maximum(side_variances, row_squares.sum(0) / totals) / effective_counts
            increments = np.maximum(increments, is_share / effective_counts)
        return variances * self._is_shared, increments * self._is_shared
