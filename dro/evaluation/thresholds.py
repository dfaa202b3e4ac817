"""The cheapest rival to robust training: the ordinary model with its threshold moved."""

import numpy as np

from dro.data.inputs import Array
from dro.evaluation.scores import Scorer

CANDIDATES = np.linspace(0.01, 0.99, 50)


def tuned_thresholds(probabilities: Array, scorer: Scorer, cohort_of_group: Array) -> Array:
    """For each cohort, the threshold that is best for its worst group on these validation rows.

    A cohort is a set of groups that differ only in outcome. One without rows here gets the best overall.
    """
    candidates = np.append(0.5, np.quantile(probabilities, CANDIDATES))
    scores = scorer((probabilities >= candidates[:, None]).view(np.uint8))
    thresholds = np.full(cohort_of_group.max() + 1, candidates[np.nan_to_num(scorer.worst(scores)).argmax()])
    for cohort in np.unique(cohort_of_group[scorer.eligible]):
        thresholds[cohort] = candidates[scores[:, scorer.eligible & (cohort_of_group == cohort)].min(1).argmax()]
    return thresholds
