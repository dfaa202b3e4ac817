"""A method's predictions for the held-out rows, and the same once scored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dro.data.inputs import Array
from dro.evaluation.intervals import Bootstrap
from dro.evaluation.scores import DEFAULT_THRESHOLD, decisions


@dataclass(frozen=True, eq=False)
class Method:
    """An objective at its selected setting, or a reference model."""

    name: str
    label: str
    predictions: Array
    """`[model_count, row_count]`. Scores are averaged over the first axis, which is 1 for a deployable model."""
    seeds: tuple[int, ...] = ()
    """Empty for a model without randomness."""
    jackknife_predictions: Array | None = None
    """`[seed_count, row_count]`: the mean model without each seed in turn, which measures its seed noise."""
    setting: str = ""
    swept: bool = False
    """Whether its setting was selected from several."""
    threshold: float | Array = DEFAULT_THRESHOLD
    """For two classes, the score from which the decision is positive: one for all rows, or `[row_count]`."""
    validation_rank: int = 0
    """0 for the method that validation rows prefer."""
    is_tied_with_erm: bool = False
    """Whether validation rows cannot separate it from ERM."""

    @cached_property
    def decisions(self) -> Array:
        """A classifier's class indices, `[model_count, row_count]`."""
        return decisions(self.predictions, self.threshold)

    def select_rows(self, row_indices: Array) -> "Method":
        jackknife = self.jackknife_predictions
        return replace(
            self,
            predictions=self.predictions[:, row_indices],
            jackknife_predictions=None if jackknife is None else jackknife[:, row_indices],
            threshold=self.threshold[row_indices] if isinstance(self.threshold, np.ndarray) else self.threshold,
        )


@dataclass(frozen=True, eq=False)
class Scored:
    method: Method
    bootstrap: Bootstrap

    @cached_property
    def row_values(self) -> Array:
        """`[row_count]`: each row's contribution to the metric."""
        values: Array = self.bootstrap.scorer.row_values(self.method.predictions, self.method.threshold).mean(0)
        return values

    @cached_property
    def seed_row_values(self) -> Array:
        """`[seed_count, row_count]`: values whose standard error over seeds is the seed noise of `row_values`.

        For a mean model they are jackknife pseudo-values: a collapsed seed scores far lower than it moves the mean.
        """
        method, scorer = self.method, self.bootstrap.scorer
        if method.jackknife_predictions is None:
            return scorer.row_values(method.predictions, method.threshold)
        seed_count, without_seed = len(method.seeds), scorer.row_values(method.jackknife_predictions, method.threshold)
        pseudo_values: Array = seed_count * self.row_values - (seed_count - 1.0) * without_seed
        return pseudo_values.astype(np.float32)

    @cached_property
    def seed_scores(self) -> Array:
        """`[seed_count, group_count]`"""
        return self.bootstrap.scorer.scores_of(self.seed_row_values)

    @cached_property
    def scores(self) -> Array:
        """`[group_count]`"""
        scores: Array = self.bootstrap.scorer.scores_of(self.row_values[None])[0]
        return scores

    @cached_property
    def errors(self) -> Array:
        return self.bootstrap.errors(self.row_values)

    @property
    def worst(self) -> float:
        return float(self.bootstrap.scorer.worst(self.scores))

    @property
    def worst_group(self) -> int:
        return self.bootstrap.scorer.worst_group(self.scores)

    def intervals(self, level: float = 0.95) -> tuple[Array, Array]:
        return self.bootstrap.intervals(self.scores, lambda: self.errors, level)
