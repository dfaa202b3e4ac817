"""A stored run's predictions, and the settings that validation chose. Everything else derives from these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd

from dro.data.encoding import Encoding
from dro.data.inputs import Array, Inputs
from dro.data.leaks import list_outcome_columns
from dro.data.screening import screen_columns
from dro.data.table import PATIENT_EXCLUSION
from dro.errors import UserError
from dro.evaluation.methods import Method
from dro.evaluation.selection import ValidationScore
from dro.groups.grouping import Grouping
from dro.groups.splits import Role
from dro.invalidation import USER_EXCLUSION
from dro.objectives.catalogue import OBJECTIVES, Setting
from dro.runs.arrays import read_tensors
from dro.runs.planning import encodings_of
from dro.runs.problems import Material, material_of
from dro.runs.records import State
from dro.runs.store import Run
from dro.runs.views.selector import Selector
from dro.training.layers import mean_outputs
from dro.training.problem import Trained, weights_of

MOST_CONTEXT = 12


@dataclass(frozen=True, eq=False)
class Results:
    """Of an unfinished run, the settings whose models are all stored."""

    run: Run
    material: Material
    _unique_inputs: dict[tuple[int, Role], tuple[Inputs, Array]] = field(default_factory=dict, init=False)

    @property
    def folds(self) -> range:
        return range(self.run.record.folds)

    @cached_property
    def encodings(self) -> list[Encoding]:
        return encodings_of(self.run.plan)

    @cached_property
    def models(self) -> dict[tuple[Setting, int, int], Trained]:
        """By setting, fold and seed."""
        models = {}
        for number in self.run.finished_stacks():
            stack, arrays = self.run.plan.stacks[number], read_tensors(self.run.stack_file(number))
            for n, (setting, seed) in enumerate(zip(stack.settings, stack.seeds, strict=True)):
                models[setting, stack.fold, seed] = {name: array[n] for name, array in arrays.items()}
        return models

    @cached_property
    def seeds(self) -> dict[Setting, tuple[int, ...]]:
        """For each complete setting, the seeds that diverged in no fold."""
        seeds = range(self.material.training.seeds)
        return {
            setting: tuple(s for s in seeds if not any(self.models[setting, f, s]["diverged"] for f in self.folds))
            for setting in self.material.training.settings
            if all((setting, fold, seed) in self.models for fold in self.folds for seed in seeds)
        }

    @property
    def settings(self) -> list[Setting]:
        """Those with a model to show."""
        return [setting for setting, seeds in self.seeds.items() if seeds]

    def stacked(self, name: str, setting: Setting, fold: int, seeds: Sequence[int] | None = None) -> Array:
        """One of the stored arrays, with one row a seed."""
        return np.stack([self.models[setting, fold, seed][name] for seed in seeds or self.seeds[setting]])

    def mean(self, name: str, setting: Setting) -> float:
        return float(np.mean([self.stacked(name, setting, fold) for fold in self.folds]))

    @cached_property
    def selector(self) -> Selector:
        """Without a tolerance, as in format 1 and for the papers' oracle, the single seeds' mean score selects."""
        material, tolerance = self.material, self.run.record.selection_tolerance
        scores: dict[Setting, list[ValidationScore]] = {setting: [] for setting in self.settings}
        for fold in self.folds:
            labels = self.in_fold_units(material.labels(material.rows(fold, Role.VALIDATION)), fold)
            scorer = material.build_judge(fold, labels).scorer
            for setting in self.settings:
                if tolerance:
                    predictions = self.predict_held_out(setting, fold, Role.VALIDATION)
                else:
                    predictions = self.stacked("validation", setting, fold)
                scores[setting].append(ValidationScore.from_predictions(scorer, self.in_fold_units(predictions, fold)))
        is_validation = material.roles == Role.VALIDATION
        return Selector(scores, tolerance, float(is_validation.any(0).sum() / is_validation.sum(1).mean()))

    def get_validation_score(self, setting: Setting) -> float:
        """Return the selection score, as the metric gives it, averaged over folds."""
        return abs(self.selector.get_mean_score([setting] * len(self.folds)))

    @cached_property
    def choices(self) -> dict[str, list[Setting]]:
        """For each objective, the setting that each fold's validation rows prefer."""
        choices = {}
        for objective in dict.fromkeys(setting.objective for setting in self.settings):
            candidates = [setting for setting in self.settings if setting.objective == objective]
            choices[objective] = [
                self.selector.select_setting(candidates, fold, partial(self._get_loss, fold=fold))
                for fold in self.folds
            ]
        return {objective: settings for objective, settings in choices.items() if self._common_seeds(settings)}

    @cached_property
    def ranking(self) -> list[str]:
        """The objectives, from the one that validation rows prefer down."""
        return self.selector.rank_objectives(self.choices)

    @cached_property
    def chosen(self) -> dict[str, Method]:
        return {objective: self._build_method(settings) for objective, settings in self.choices.items()}

    @property
    def best(self) -> str:
        return self.ranking[0]

    @property
    def best_robust(self) -> str | None:
        return next((name for name in self.ranking if name != "erm"), None)

    def _build_method(self, settings: Sequence[Setting]) -> Method:
        """`settings` holds one setting for each fold."""
        seeds, objective, erm = self._common_seeds(settings), settings[0].objective, self.choices.get("erm")
        descriptions = list(dict.fromkeys(setting.description for setting in settings))
        jackknife = None
        if len(seeds) > 1:
            by_fold = [self._predict_jackknife(setting, fold, seeds) for fold, setting in enumerate(settings)]
            jackknife = self.in_units(np.concatenate(by_fold, 1))
        return Method(
            objective,
            OBJECTIVES[objective].label,
            self.predict_test_rows(settings),
            seeds,
            jackknife,
            ("by fold: " if len(descriptions) > 1 else "") + " / ".join(descriptions),
            swept=sum(setting.objective == objective for setting in self.seeds) > 1,
            validation_rank=self.ranking.index(objective),
            is_tied_with_erm=erm is not None and self.selector.are_methods_tied(settings, erm),
        )

    def predict_test_rows(self, settings: Sequence[Setting]) -> Array:
        """Return `[1, row_count]` for the deployable model that has one of `settings` in each fold."""
        by_fold = [self.predict_held_out(setting, fold, Role.TEST) for fold, setting in enumerate(settings)]
        return self.in_units(np.concatenate(by_fold, 1))

    def get_seed_predictions(self, settings: Sequence[Setting]) -> Array:
        """Return `[seed_count, row_count]`: the single networks' test predictions."""
        seeds = self._common_seeds(settings)
        by_fold = [self.stacked("test", setting, fold, seeds) for fold, setting in enumerate(settings)]
        return self.in_units(np.concatenate(by_fold, 1))

    def predict_held_out(self, setting: Setting, fold: int, role: Role) -> Array:
        """Return `[1, row_count]`: the mean model over seeds, on one fold's validation or test rows."""
        if len(self.material.classes) > 2:
            return self._classify_disputed(setting, fold, role, lambda total, _: [total])
        mean: Array = self.stacked(role.name.lower(), setting, fold).mean(0, float, keepdims=True)
        return mean

    def _predict_jackknife(self, setting: Setting, fold: int, seeds: Sequence[int]) -> Array:
        """Return `[len(seeds), row_count]`: the mean model's test predictions without each of `seeds`."""
        if len(self.material.classes) > 2:
            weights = (self._stack_weights(setting, fold, [seed]) for seed in seeds)
            return self._classify_disputed(
                setting,
                fold,
                Role.TEST,
                lambda total, inputs: (total - mean_outputs(each, inputs, softmax=True) for each in weights),
            )
        total = self.stacked("test", setting, fold).sum(0)
        means: Array = (total - self.stacked("test", setting, fold, seeds)) / (len(self.seeds[setting]) - 1)
        return means

    def _classify_disputed(
        self, setting: Setting, fold: int, role: Role, combine: Callable[[Array, Inputs], Iterable[Array]]
    ) -> Array:
        """Return one row of class indices for each array that `combine` makes from the seeds' summed probabilities.

        Of many classes only each seed's decision is stored. A class that all seeds rank first is first in any mean
        of them, so only the rows on which they disagree are predicted again.
        """
        by_seed = self.stacked(role.name.lower(), setting, fold)
        is_disputed = (by_seed != by_seed[0]).any(0)
        unique_inputs, inverse_indices = self._get_unique_inputs(fold, role)
        disputed_indices, disputed_inverse = np.unique(inverse_indices[is_disputed], return_inverse=True)
        inputs, results = unique_inputs[disputed_indices], []
        total = len(by_seed) * mean_outputs(self._stack_weights(setting, fold), inputs, softmax=True)
        for probabilities in combine(total, inputs):
            results.append(by_seed[0].copy())
            results[-1][is_disputed] = probabilities.argmax(1)[disputed_inverse]
        return np.array(results)

    def weights(self, objective: str, fold: int) -> dict[str, Array]:
        """The chosen setting's networks in one fold."""
        return self._stack_weights(self.choices[objective][fold], fold)

    @cached_property
    def excluded(self) -> dict[str, str]:
        """The reason for each column that is neither an input nor an outcome."""
        record = self.run.record
        if record.excluded is not None:
            return record.excluded
        unused = self.material.frame.drop(columns=list(record.features))
        reasons = screen_columns(unused, record.targets)
        if record.patient:
            reasons[record.patient] = PATIENT_EXCLUSION
        return {name: reasons.get(name, USER_EXCLUSION) for name in unused.columns if name not in record.targets}

    @cached_property
    def outcome_columns(self) -> tuple[str, ...]:
        return list_outcome_columns(self.material.targets, self.excluded)

    @cached_property
    def test_folds(self) -> Array:
        """The fold of each test prediction."""
        return np.repeat(self.folds, (self.material.roles == Role.TEST).sum(1))

    @cached_property
    def test_rows(self) -> Array:
        """Fold after fold: the order of every test prediction."""
        return np.concatenate([self.material.rows(fold, Role.TEST) for fold in self.folds])

    @cached_property
    def truth(self) -> Array:
        return self.in_units(self.material.truth[self.test_rows])

    @property
    def patients(self) -> Array | None:
        return None if self.material.patients is None else self.material.patients[self.test_rows]

    @cached_property
    def grouping(self) -> Grouping:
        """Over all rows."""
        return Grouping(self.material.groups, self.run.record.groups)

    def in_units(self, values: Array) -> Array:
        """A series' test values in each fold's training deviations; anything else as it is."""
        if not self.material.series:
            return values
        scaled: Array = values / np.array([encoder.unit for encoder in self.encodings])[self.test_folds, None]
        return scaled

    def in_fold_units(self, values: Array, fold: int) -> Array:
        """As `in_units`, for values of one fold."""
        return values / self.encodings[fold].unit if self.material.series else values

    def context(self, frame: pd.DataFrame, fold: int) -> Array:
        """For calibration: the encoded inputs that the groups are made of, if the groups include the outcome."""
        names, encoder = self.run.record.calibration_inputs, self.encodings[fold]
        numbers = tuple(number for number in encoder.numbers if number.name in names)
        values = tuple(column for column in encoder.values if column.name in names and column.width <= MOST_CONTEXT)
        return replace(encoder, numbers=numbers, values=values, scaled=True, clipped=True).inputs(frame).dense()

    def _get_loss(self, setting: Setting, fold: int) -> float:
        return float(self.stacked("loss", setting, fold).mean())

    def _stack_weights(self, setting: Setting, fold: int, seeds: Sequence[int] | None = None) -> dict[str, Array]:
        return {name: self.stacked(name, setting, fold, seeds) for name in weights_of(self.models[setting, fold, 0])}

    def _get_unique_inputs(self, fold: int, role: Role) -> tuple[Inputs, Array]:
        """Return the distinct encoded rows of one role, and the inverse index."""
        if (fold, role) not in self._unique_inputs:
            inputs = self.encodings[fold].inputs(self.material.inputs_frame(self.material.rows(fold, role)))
            unique_indices, inverse_indices = inputs.distinct()
            self._unique_inputs[fold, role] = inputs[unique_indices], inverse_indices
        return self._unique_inputs[fold, role]

    def _common_seeds(self, settings: Sequence[Setting]) -> tuple[int, ...]:
        return tuple(sorted(set.intersection(*(set(self.seeds[setting]) for setting in settings))))


def results_of(run: Run) -> Results:
    """Cached until another stack is stored."""
    if run.written_status.state == State.FINISHED and not run.has_all_stacks:
        raise UserError(
            f"Run {run.id} is damaged: some of its stored models are missing. Resume it on the Results page."
        )
    return _results(run, run.finished_stacks())


@lru_cache(6)
def _results(run: Run, _: tuple[int, ...]) -> Results:
    return Results(Run(run.folder), material_of(run))
