"""Per-group accuracy with intervals against Fairlearn's MetricFrame. Ours takes 2,000 resamples to its 1,000."""

import numpy as np
from fairlearn.metrics import MetricFrame
from sklearn.metrics import accuracy_score, roc_auc_score

from benchmarks.meters import seconds
from dro.evaluation import intervals
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.groups.grouping import Grouping


def ours(metric, truth, score, groups):
    intervals.extra_copies.cache_clear()  # Drawing the resamples is part of the work.
    grouping = Grouping(groups, tuple(map(str, range(groups.max() + 1))))
    comparison = Comparison([Method("erm", "ERM", score[None])], metric, truth, grouping)
    return comparison.groups, comparison.summary


def measure():
    random = np.random.default_rng(0)
    for rows, count in ((300, 2), (34_295, 6)):
        truth, groups = random.integers(0, 2, rows, np.uint8), random.integers(0, count, rows)
        score = 0.3 * truth + 0.7 * random.random(rows)
        for metric, function, given in (("accuracy", accuracy_score, score >= 0.5), ("auroc", roc_auc_score, score)):
            options = {"sensitive_features": groups, "n_boot": 1_000, "ci_quantiles": [0.025, 0.975]}
            theirs = seconds(MetricFrame, metrics=function, y_true=truth, y_pred=given, **options)
            mine = seconds(ours, metric, truth, score, groups)
            yield (
                f"{metric}, {rows:,} rows, {count} groups",
                f"{mine:.3f} s against {theirs:.1f} s: {theirs / mine:.0f} times",
            )
