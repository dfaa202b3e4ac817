"""Selecting a run's settings and ranking its objectives. Only validation rows are read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dro.evaluation.selection import ValidationScore, are_tied, select_simplest
from dro.objectives.catalogue import Setting


@dataclass(frozen=True, eq=False)
class Selector:
    scores: Mapping[Setting, Sequence[ValidationScore]]
    """Each setting's score in each fold."""
    tolerance: float
    """A simpler candidate is selected if it is within this many standard errors of the best one."""
    independent_fold_count: float

    def select_setting(self, candidates: Sequence[Setting], fold: int, get_loss: Callable[[Setting], float]) -> Setting:
        """Equal scores go to the lower loss."""

        def is_tied(first: Setting, second: Setting) -> bool:
            return are_tied([self.scores[first][fold]], [self.scores[second][fold]], self.tolerance)

        ordered = sorted(candidates, key=lambda setting: setting.complexity) if self.tolerance else candidates
        return select_simplest(ordered, lambda setting: (self.scores[setting][fold].value, -get_loss(setting)), is_tied)

    def rank_objectives(self, choices: Mapping[str, Sequence[Setting]]) -> list[str]:
        """`choices` holds each objective's setting in each fold, simplest objective first."""
        ranking: list[str] = []
        while remaining := [objective for objective in choices if objective not in ranking]:
            ranking.append(
                select_simplest(
                    remaining,
                    lambda objective: (self.get_mean_score(choices[objective]),),
                    lambda first, second: self.are_methods_tied(choices[first], choices[second]),
                )
            )
        return ranking

    def get_mean_score(self, settings: Sequence[Setting]) -> float:
        """`settings` holds one setting for each fold."""
        return float(np.mean([score.value for score in self._get_fold_scores(settings)]))

    def are_methods_tied(self, first: Sequence[Setting], second: Sequence[Setting]) -> bool:
        first_scores, second_scores = self._get_fold_scores(first), self._get_fold_scores(second)
        return are_tied(first_scores, second_scores, self.tolerance, self.independent_fold_count)

    def _get_fold_scores(self, settings: Sequence[Setting]) -> list[ValidationScore]:
        return [self.scores[setting][fold] for fold, setting in enumerate(settings)]
