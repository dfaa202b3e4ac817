"""Selecting among settings and methods on validation rows: the simplest that is not measurably worse than the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from dro.data.inputs import Array
from dro.evaluation.scores import Scorer

Candidate = TypeVar("Candidate")


@dataclass(frozen=True, eq=False)
class ValidationScore:
    """A model's worst-group score on one fold's validation rows; higher is better."""

    value: float
    """Minus infinity if it is undefined."""
    influences: Array
    """`[row_count]`: each row's first-order effect on `value`."""

    @classmethod
    def from_predictions(cls, scorer: Scorer, predictions: Array) -> "ValidationScore":
        """`predictions` is `[model_count, row_count]`; several models give the mean of their scores."""
        row_values = scorer.row_values(predictions)
        scores = scorer.scores_of(row_values)
        is_in_worst_group = scorer.groups == scorer.worst_group(scores.mean(0))
        influences = (scorer.compute_influences(row_values.mean(0)) * is_in_worst_group).astype(np.float32)
        return cls(float(np.nan_to_num(scorer.sign * scorer.worst(scores).mean(), nan=-np.inf)), influences)


def are_tied(
    first: list[ValidationScore], second: list[ValidationScore], tolerance: float, independent_fold_count: float = 1
) -> bool:
    """Return whether two methods' mean scores over folds differ by at most `tolerance` standard errors.

    Folds share validation rows, so together they are worth only `independent_fold_count` disjoint sets.
    """
    pairs = list(zip(first, second, strict=True))
    change = np.mean([one.value - other.value for one, other in pairs])
    variance = np.mean([np.square(one.influences - other.influences).sum() for one, other in pairs])
    # An undefined score separates nothing.
    return tolerance > 0 and not abs(change) > tolerance * np.sqrt(variance / independent_fold_count)


def select_simplest(
    candidates: Sequence[Candidate],
    get_score: Callable[[Candidate], tuple[float, ...]],
    is_tied: Callable[[Candidate, Candidate], bool],
) -> Candidate:
    """Return the first of `candidates`, which are ordered simplest first, that is tied with the highest-scoring one."""
    best = max(candidates, key=get_score)
    return next(candidate for candidate in candidates if candidate == best or is_tied(candidate, best))
