"""How far a score could be off: the paired bootstrap, and an interval for each group."""

from collections.abc import Callable
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_array

from dro.data.inputs import Array
from dro.evaluation.scores import Scorer

RESAMPLES = 2_000
BLOCKS = 1_000


@cache
def extra_copies() -> Array:
    """`[blocks, resamples]`: how many copies of each block a Poisson resample holds, less one."""
    return np.random.default_rng(0).poisson(size=(RESAMPLES, BLOCKS)).T.astype(np.float32, "C") - 1


class Bootstrap:
    """Resamples rows, or patients where there are ids, in the same way for every method.

    They are dealt into 1,000 blocks, so that a million rows cost no more to resample than a thousand; up to
    that many in a group, each has a block to itself. Scores are linearised, so no resample is undefined.
    """

    def __init__(self, scorer: Scorer, patients: Array | None = None) -> None:
        self.scorer, self._patients = scorer, patients

    @cached_property
    def _slots(self) -> Array:
        """Each row's block and group, as one number."""
        groups, random = self.scorer.groups, np.random.default_rng(0)
        if self._patients is None:
            line = random.permutation(len(groups))
            line = line[np.argsort(groups[line].astype(np.uint16), kind="stable")]
            places = np.empty(len(groups), np.intp)
            places[line] = np.arange(len(groups))
        else:
            patients = np.unique(self._patients, return_inverse=True)[1]
            places = random.permutation(patients.max() + 1)[patients]
        slots: Array = places % BLOCKS * len(self.scorer.sizes) + groups
        return slots

    def errors(self, values: Array) -> Array:
        """`[groups, resamples]`: each resample's scores less the real ones, from one value a row."""
        count = len(self.scorer.sizes)
        blocks = np.bincount(self._slots, self.scorer.compute_influences(values), BLOCKS * count).reshape(BLOCKS, count)
        sums = blocks.T.astype(np.float32)
        errors: Array = (csr_array(sums) if len(values) < sums.size / 10 else sums) @ extra_copies()
        return errors

    def intervals(self, scores: Array, errors: Callable[[], Array], level: float = 0.95) -> tuple[Array, Array]:
        """Wilson's for a share, on the rows that it is worth; log-normal for a squared error."""
        scorer = self.scorer
        with np.errstate(all="ignore"):
            rows = 1 / (np.square(scorer.cell_shares) / np.maximum(scorer.cell_sizes, 1)).sum(1)
            if scorer.metric not in ("mse", "auroc") and self._patients is None:
                return wilson(scores, rows, level)
            variance = errors().var(1)
            if scorer.metric == "mse":
                spread = np.where(scorer.sizes > 1, np.exp(_z(level) * np.sqrt(variance) / scores), np.nan)
                return scores / spread, scores * spread
            measured = np.where(variance > 1e-12, scores * (1 - scores) / variance, rows)
            if self._patients is not None:
                measured = np.minimum(measured, np.where(variance > 1e-12, rows, self._people))
            return wilson(scores, measured, level)

    @cached_property
    def _people(self) -> Array:
        """How many patients each group holds."""
        assert self._patients is not None
        count = len(self.scorer.sizes)
        pairs = np.unique(self._patients.astype(np.int64) * count + self.scorer.groups)
        return np.bincount(pairs % count, minlength=count)


def wilson(share: Array, rows: Array, level: float = 0.95) -> tuple[Array, Array]:
    z2 = _z(level) ** 2
    with np.errstate(all="ignore"):
        centre = (share * rows + z2 / 2) / (rows + z2)
        reach = np.sqrt(z2 * (rows * share * (1 - share)).clip(0) + z2**2 / 4) / (rows + z2)
    return (centre - reach).clip(0, 1), (centre + reach).clip(0, 1)


def _z(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
