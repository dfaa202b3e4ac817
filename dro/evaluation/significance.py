"""The paired difference between two methods' scores, with an interval over both rows and seeds."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from dro.data.inputs import Array
from dro.evaluation.intervals import RESAMPLES
from dro.evaluation.methods import Scored
from dro.experiment import Metric

FAMILYWISE_ERROR_RATE = 0.05
EQUIVALENCE_MARGIN = 0.02
"""For shares and AUROC. A change of split moves a worst-group score by about this much."""
RELATIVE_MSE_MARGIN = 0.05
"""MSE has no fixed scale, so its margin is a share of the baseline's."""


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    INCONCLUSIVE = "cannot_tell"


@dataclass(frozen=True)
class Difference:
    change: float
    low: float
    high: float
    """The interval is NaN when a single seed leaves the seed noise unmeasured."""
    outcome: Outcome
    needs_more_seeds: bool = False
    """Whether seed noise, and not the number of test rows, accounts for most of the interval's width."""

    @property
    def verdict(self) -> str:
        """The outcome as the JSON key `verdict` gives it."""
        return self.outcome.value if self.outcome in (Outcome.BETTER, Outcome.WORSE) else "no_measurable_difference"


def get_margin(metric: Metric, baseline_score: float) -> float:
    """Return the largest difference from `baseline_score` that counts as equivalent."""
    return RELATIVE_MSE_MARGIN * baseline_score if metric == "mse" else EQUIVALENCE_MARGIN


def classify_interval(metric: Metric, low: float, high: float, baseline_score: float) -> Outcome:
    """Return the outcome that the interval from `low` to `high` for a difference from `baseline_score` supports."""
    if low > 0 or high < 0:
        return Outcome.BETTER if (low > 0) != (metric == "mse") else Outcome.WORSE
    margin = get_margin(metric, baseline_score)
    return Outcome.EQUIVALENT if -margin <= low and high <= margin else Outcome.INCONCLUSIVE


def compute_difference(
    method: Scored, baseline: Scored, *, comparison_count: int = 1, group: int | None = None
) -> Difference:
    """Return the difference in the worst-group score, or in the score of `group`.

    Of `comparison_count` such intervals, all hold together at 95%.
    """
    scorer = method.bootstrap.scorer

    def summarize(scores: Array) -> Array:
        return scorer.worst(scores) if group is None else scores[..., group]

    baseline_score = float(summarize(baseline.scores))
    change = float(summarize(method.scores)) - baseline_score
    has_single_seed = 1 in (len(method.method.seeds), len(baseline.method.seeds))
    if np.isnan(change) or has_single_seed:
        return Difference(change, np.nan, np.nan, Outcome.INCONCLUSIVE, has_single_seed)
    seed_count = 1 + max((0, *method.method.seeds, *baseline.method.seeds))
    degrees_of_freedom = max(1, min(len(side.method.seeds) or RESAMPLES for side in (method, baseline)) - 1)
    seed_draws, row_draws = _draw_noise(seed_count, degrees_of_freedom, len(scorer.sizes))
    # The winner of a sweep keeps some of its seeds' noise on test rows, which simulation shows this allows for.
    tail = FAMILYWISE_ERROR_RATE / comparison_count / (4 if method.method.swept else 2)
    first, second = _resample_rows(method, row_draws[0]), _resample_rows(baseline, row_draws[1])
    row_width = np.ptp(np.quantile(summarize(first.T) - summarize(second.T), [tail, 1 - tail]))
    first += _resample_seeds(method, seed_draws)
    second += _resample_seeds(baseline, seed_draws)
    low, high = np.quantile(summarize(first.T) - summarize(second.T), [tail, 1 - tail]).tolist()
    needs_more_seeds = bool((high - low) ** 2 > 2 * row_width**2)
    limit = np.inf if scorer.metric == "mse" else 1.0
    low, high = max(min(low, change), -limit), min(max(high, change), limit)
    return Difference(change, low, high, classify_interval(scorer.metric, low, high, baseline_score), needs_more_seeds)


@lru_cache(4)
def _draw_noise(seed_count: int, degrees_of_freedom: int, group_count: int) -> tuple[Array, Array]:
    """Return Student's t `[seed_count, resamples]`, since seeds are few, and normal `[2, group_count, resamples]`."""
    random = np.random.default_rng(0)
    normal = random.normal(size=(RESAMPLES, seed_count))
    by_seed = normal * np.sqrt(degrees_of_freedom / random.chisquare(degrees_of_freedom, (RESAMPLES, 1)))
    return by_seed.T.astype(np.float32), random.standard_normal((2, RESAMPLES, group_count), np.float32).mT.copy()


def _resample_rows(side: Scored, row_draws: Array) -> Array:
    """Return `[group_count, resamples]`: the scores that other test rows might have given."""
    scorer = side.bootstrap.scorer
    # Noise worth one more row a stratum: a bootstrap alone has zero variance for three correct out of three.
    one_row = np.sqrt(np.square(scorer.cell_shares / np.maximum(scorer.cell_sizes, 1)).sum(1))
    one_row *= np.nan_to_num(side.scores) if scorer.metric == "mse" else 1
    scores: Array = row_draws * one_row[:, None].astype(np.float32)
    scores += side.errors
    scores += side.scores[:, None].astype(np.float32)
    return scores


def _resample_seeds(side: Scored, seed_draws: Array) -> Array | float:
    """Return `[group_count, resamples]`: the change in the scores that other seeds might have given.

    The same draws serve both methods, because equal seeds share their initial weights and batches.
    """
    seeds = list(side.method.seeds)
    if len(seeds) < 2:
        return 0.0
    deviations = np.nan_to_num(side.seed_scores - side.seed_scores.mean(0)) / np.sqrt(len(seeds) * (len(seeds) - 1))
    noise: Array = deviations.T.astype(np.float32) @ seed_draws[seeds]
    return noise
