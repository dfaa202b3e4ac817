"""Every method beside ERM under one grouping and one metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.evaluation.gaps import Gap, GroupGaps
from dro.evaluation.intervals import Bootstrap
from dro.evaluation.methods import Method, Scored
from dro.evaluation.scores import Scorer
from dro.evaluation.significance import FAMILYWISE_ERROR_RATE, Difference, Outcome, compute_difference
from dro.experiment import Metric
from dro.groups.grouping import Grouping
from dro.objectives.catalogue import OBJECTIVES

FEW_ROWS = 30
FEW_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every array has one entry for each held-out row."""

    methods: list[Method]
    metric: Metric
    truth: Array
    grouping: Grouping
    patients: Array | None = None
    outcome_bands: Array | None = None
    """For a regression whose groups are defined by its outcome, each row's band of the outcome."""
    training_mean: Method | None = None
    """For a regression, the constant prediction."""
    folds: Array | None = None
    get_validation: Callable[[int], "Comparison"] | None = None
    """Returns ERM on one fold's validation rows."""

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.metric, self.truth, self.grouping.ids, len(self.grouping.names))

    @cached_property
    def overall_scorer(self) -> Scorer:
        return self.scorer.overall()

    @cached_property
    def by_group(self) -> dict[str, Scored]:
        return self._score_methods(self.scorer)

    @cached_property
    def overall(self) -> dict[str, Scored]:
        return self._score_methods(self.overall_scorer)

    @cached_property
    def robust(self) -> list[str]:
        return [method.name for method in self.methods if method.name in OBJECTIVES and method.name != "erm"]

    @cached_property
    def versus_erm(self) -> dict[str, Difference]:
        return {name: self.compute_difference(name, "erm") for name in self.robust if "erm" in self.by_group}

    @cached_property
    def versus_balanced(self) -> dict[str, Difference]:
        over_groups = [n for n in self.robust if OBJECTIVES[n].sampler == "balanced" and n != "balanced"]
        return {name: self.compute_difference(name, "balanced") for name in over_groups if "balanced" in self.by_group}

    @cached_property
    def overall_gains(self) -> list[str]:
        """The objectives whose overall score is measurably better than ERM's."""
        return [
            name
            for name in self.robust
            if compute_difference(self.overall[name], self.overall["erm"], comparison_count=len(self.robust)).outcome
            == Outcome.BETTER
        ]

    @cached_property
    def gaps(self) -> dict[int, Gap]:
        """ERM's gap for each group with test rows: failed groups first, by shortfall, then the others by score."""
        if "erm" not in self.by_group:
            return {}
        gaps = [
            self._confirm_with_same_model(self._group_gaps.get_gap(int(g))) for g in np.flatnonzero(self.scorer.sizes)
        ]
        scores = np.nan_to_num(self.scorer.sign * self.by_group["erm"].scores, nan=np.inf)
        gaps.sort(
            key=lambda gap: (
                (0, -gap.shortfall) if gap.is_failure else (2 - self.scorer.eligible[gap.group], scores[gap.group])
            )
        )
        return {int(gap.group): gap for gap in gaps}

    @property
    def failures(self) -> list[Gap]:
        return [gap for gap in self.gaps.values() if gap.is_failure]

    @cached_property
    def missed_class(self) -> tuple[int, float] | None:
        """Of two classes, the index and the overall recall of one that ERM mostly misses in every group."""
        if self.metric in ("mse", "auroc") or self.truth.max() != 1 or self.truth.min() != 0 or not self.gaps:
            return None
        by_class = [self.select_class(class_index) for class_index in (0, 1)]
        recalls = [each.overall_score("erm") for each in by_class]
        missed = by_class[class_index := int(np.argmin(recalls))]
        group_lows, _ = missed.by_group["erm"].intervals(1 - FAMILYWISE_ERROR_RATE / len(self.gaps))
        if missed.overall["erm"].intervals()[1][0] >= 0.5 or (group_lows > 0.5).any() or max(recalls) < 0.5:
            return None
        return class_index, min(recalls)

    def compare_with_chance(self, name: str) -> Literal["above", "at", "below"]:
        """Judge a classifier by its balanced accuracy, whose chance level does not depend on prevalence.

        With two classes, a ranking that is better than chance suffices, since the threshold can be moved.
        """
        class_count = np.count_nonzero(np.bincount(self.truth))
        if class_count < 2:
            return "above"
        low, high = self._get_overall_interval(name, "balanced_accuracy")
        has_scores = self.by_group[name].method.predictions.dtype.kind == "f"
        if low > 1 / class_count or (has_scores and self._get_overall_interval(name, "auroc")[0] > 0.5):
            return "above"
        return "below" if high < 1 / class_count else "at"

    def compute_difference(self, name: str, baseline: str) -> Difference:
        comparison_count = max(1, len(self.robust))
        return compute_difference(self.by_group[name], self.by_group[baseline], comparison_count=comparison_count)

    def select_rows(self, row_indices: Array) -> "Comparison":
        def select(values: Array | None) -> Array | None:
            return None if values is None else values[row_indices]

        return replace(
            self,
            methods=[method.select_rows(row_indices) for method in self.methods],
            truth=self.truth[row_indices],
            grouping=self.grouping.of(row_indices),
            patients=select(self.patients),
            outcome_bands=select(self.outcome_bands),
            training_mean=self.training_mean and self.training_mean.select_rows(row_indices),
            folds=select(self.folds),
        )

    def select_class(self, class_index: int) -> "Comparison":
        """Return the comparison of one class's recall."""
        return replace(self.select_rows(np.flatnonzero(self.truth == class_index)), metric="accuracy")

    def get_preferred(self, names: list[str]) -> str:
        """Return the one of `names` that validation rows prefer."""
        return min(names, key=lambda name: self.by_group[name].method.validation_rank)

    @cached_property
    def _group_gaps(self) -> GroupGaps:
        return GroupGaps(self.by_group["erm"], self._strata, self.patients)

    @property
    def _strata(self) -> Array:
        if self.metric != "mse":
            return self.truth
        return np.zeros(len(self.truth), np.intp) if self.outcome_bands is None else self.outcome_bands

    def _confirm_with_same_model(self, gap: Gap) -> Gap:
        """A group that one fold tests alone has models of its own, so its gap may be theirs.

        It fails only if those models also do measurably better on their validation rows, which are of other groups.
        """
        if not gap.is_failure or self.folds is None or self.get_validation is None or self.outcome_bands is not None:
            return gap
        group = self.select_rows(np.flatnonzero(self.grouping.ids == gap.group))
        assert group.folds is not None
        if np.ptp(group.folds) or not np.ptp(self.folds):
            return gap
        validation = self.get_validation(int(group.folds[0]))
        predictions = [side.by_group["erm"].method.predictions for side in (group, validation)]
        joined = Comparison(
            [Method("erm", "ERM", np.concatenate(predictions, 1))],
            self.metric,
            np.concatenate([group.truth, validation.truth]),
            Grouping(np.repeat([0, 1], [len(group.truth), len(validation.truth)]), ("test", "validation")),
            None if group.patients is None else np.concatenate([group.patients, validation.patients]),
        )
        return gap if joined.gaps[0].is_failure else replace(gap, outcome=Outcome.INCONCLUSIVE)

    def _get_overall_interval(self, name: str, metric: Metric) -> tuple[float, float]:
        bootstrap = Bootstrap(Scorer(metric, self.truth, np.zeros(len(self.truth), np.int32), 1), self.patients)
        low, high = Scored(self.by_group[name].method, bootstrap).intervals()
        return low[0], high[0]

    def _score_methods(self, scorer: Scorer) -> dict[str, Scored]:
        bootstrap = Bootstrap(scorer, self.patients)
        return {method.name: Scored(method, bootstrap) for method in self.methods}

    def overall_score(self, name: str) -> float:
        return float(self.overall[name].scores[0])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row a method."""
        rows = {}
        for name, scored in self.by_group.items():
            low, high = self.overall[name].intervals()
            rows[name] = {
                "method": scored.method.label,
                "setting": scored.method.setting,
                "overall": self.overall_score(name),
                "overall_low": low[0],
                "overall_high": high[0],
                "group_mean": self.scorer.mean(scored.scores),
                "worst_group": scored.worst,
                "worst_name": self.grouping.names[scored.worst_group] if self.scorer.eligible.any() else "",
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    @cached_property
    def groups(self) -> pd.DataFrame:
        """One row a method and group, for the groups that have test rows."""
        sizes, parts = self.scorer.sizes, []
        few = sizes < FEW_ROWS
        if self.metric != "mse" and self.scorer.truth.max() <= 1:
            events = np.bincount(self.grouping.ids, self.scorer.truth, len(sizes))
            rarer = np.minimum(events, sizes - events)
            few |= (rarer < FEW_EVENTS) & bool(rarer.any())  # No group is mixed when groups include the outcome.
        for name, scored in self.by_group.items():
            low, high = scored.intervals()
            columns = {"group": self.grouping.names, "rows": sizes, "value": scored.scores, "low": low, "high": high}
            parts.append(pd.DataFrame({"name": name, "method": scored.method.label} | columns | {"few": few}))
        return pd.concat([part[sizes > 0] for part in parts]).rename_axis("place").reset_index()
