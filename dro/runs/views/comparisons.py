"""A stored run under any grouping and metric, with or without the reference models."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from dro.data.inputs import Array, sample
from dro.data.kinds import kind_of
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.evaluation.scores import DEFAULT_THRESHOLD, Scorer
from dro.evaluation.thresholds import tuned_thresholds
from dro.experiment import Groups, Metric
from dro.groups.grouping import Grouping, by_columns, group_by_subset, uses_target
from dro.groups.splits import Role
from dro.runs.arrays import read_tensors
from dro.runs.records import REFERENCES
from dro.runs.views.results import Results
from dro.training.references import LABELS

THRESHOLD_ROWS = 20_000


def compare(
    results: Results, by: tuple[str, ...] = (), metric: Metric | None = None, *, references: bool = False
) -> Comparison:
    """`by` regroups the rows; by default they keep the groups that they trained with."""
    fitted = references and (results.run.folder / REFERENCES).exists()
    return _compare(results, by, metric or results.material.metric, references, fitted)


@lru_cache(4)
def grouping_columns(results: Results) -> list[str]:
    frame = results.material.frame
    return [name for name in frame.columns if kind_of(frame[name]) != "list"]


def get_groups(results: Results, by: tuple[str, ...] = ()) -> Groups:
    """Return the run's definition of groups, or that of a regrouping `by` other columns."""
    groups = results.run.record.experiment.groups
    if not by or by == groups.by:
        return groups
    return Groups(by=by, bands={name: edges for name, edges in groups.bands.items() if name in by})


@lru_cache(8)
def regrouped(results: Results, by: tuple[str, ...]) -> Grouping:
    """Over all rows."""
    if (groups := get_groups(results, by)) is get_groups(results):
        return results.grouping
    return by_columns(results.material.frame, by, groups.bands)


def groups_use_target(results: Results, by: tuple[str, ...] = ()) -> bool:
    return uses_target(get_groups(results, by), results.outcome_columns)


@lru_cache(4)
def cohorts(results: Results) -> Grouping:
    """The run's groups with the outcome taken out: what can be known of a patient beforehand."""
    if not groups_use_target(results):
        return results.grouping
    frame = results.material.frame
    return group_by_subset(frame, get_groups(results), set(frame.columns) - set(results.outcome_columns))


@lru_cache(4)
def compare_single_seeds(results: Results) -> Comparison:
    """Return the comparison as the papers make it: each score is the mean of the single networks' scores."""
    comparison = compare(results)
    methods = [
        replace(method, predictions=results.get_seed_predictions(results.choices[name]), jackknife_predictions=None)
        for name, method in results.chosen.items()
    ]
    return replace(comparison, methods=methods, get_validation=None)


@lru_cache(8)
def _compare(results: Results, by: tuple[str, ...], metric: Metric, references: bool, fitted: bool) -> Comparison:
    material, methods, constant = results.material, list(results.chosen.values()), _build_constant_method(results)
    if references:
        methods += [*_build_threshold_methods(results), constant]
    if fitted:
        stored = read_tensors(results.run.folder / REFERENCES)
        methods += [
            Method(name, label, results.in_units(stored[name])) for name, label in LABELS.items() if name in stored
        ]
    outcome_bands = None
    if not material.classes and groups_use_target(results, by):
        bands = group_by_subset(material.frame, get_groups(results, by), results.outcome_columns)
        outcome_bands = bands.ids[results.test_rows]
    return Comparison(
        methods,
        metric,
        results.truth,
        regrouped(results, by).of(results.test_rows),
        results.patients,
        outcome_bands,
        None if material.classes else constant,
        results.test_folds,
        partial(_compare_on_validation, results, metric),
    )


def _compare_on_validation(results: Results, metric: Metric, fold: int) -> Comparison:
    material, row_indices = results.material, results.material.rows(fold, Role.VALIDATION)
    predictions = results.predict_held_out(results.choices["erm"][fold], fold, Role.VALIDATION)
    predictions, truth = (results.in_fold_units(values, fold) for values in (predictions, material.truth[row_indices]))
    patients = None if material.patients is None else material.patients[row_indices]
    return Comparison([Method("erm", "ERM", predictions)], metric, truth, results.grouping.of(row_indices), patients)


@lru_cache(4)
def _build_constant_method(results: Results) -> Method:
    """Return the mean, or the majority class, of each fold's training rows."""
    material = results.material
    training_labels = [material.labels(material.rows(fold, Role.TRAIN)) for fold in results.folds]
    if not material.classes:
        means = np.array([labels.mean(0) for labels in training_labels])
        return Method("mean", "Training mean", results.in_units(means[None, results.test_folds]))
    majorities = np.array([np.bincount(labels).argmax() for labels in training_labels], np.uint8)[results.test_folds]
    if len(material.classes) > 2:
        return Method("majority", "Majority class", majorities[None])
    # One score for all folds, so that it ranks no row above another. Each fold's threshold gives its decision.
    scores = np.full((1, len(majorities)), DEFAULT_THRESHOLD)
    return Method("majority", "Majority class", scores, threshold=np.where(majorities, 0.0, 1.0))


@lru_cache(4)
def _build_threshold_methods(results: Results) -> list[Method]:
    """Return ERM with thresholds tuned on each fold's validation rows: one for all, and one for each cohort."""
    if len(results.material.classes) != 2 or "erm" not in results.chosen:
        return []
    variants = {
        "threshold": ("ERM, tuned threshold", np.zeros_like(results.material.groups)),
        "threshold_by_group": ("ERM, threshold per group", cohorts(results).ids),
    }
    return [
        replace(results.chosen["erm"], name=name, label=label, threshold=_tune_thresholds(results, cohort_ids))
        for name, (label, cohort_ids) in variants.items()
    ]


def _tune_thresholds(results: Results, cohort_ids: Array) -> Array:
    """Return each test row's threshold. `cohort_ids` has one entry for each row of the table."""
    material, group_count = results.material, len(results.grouping.names)
    is_plain_accuracy = groups_use_target(results) or material.metric == "accuracy"
    metric: Metric = "accuracy" if is_plain_accuracy else "balanced_accuracy"
    # A pooled group can span cohorts, so thresholds are tuned on the intersections of groups and cohorts.
    cells, cell_ids = np.unique(cohort_ids * group_count + material.groups, return_inverse=True)
    by_fold = []
    for fold, setting in enumerate(results.choices["erm"]):
        row_indices = material.rows(fold, Role.VALIDATION)
        sampled = sample(len(row_indices), THRESHOLD_ROWS)
        scorer = Scorer(metric, material.labels(row_indices[sampled]), cell_ids[row_indices[sampled]], len(cells))
        scores = results.predict_held_out(setting, fold, Role.VALIDATION)[0, sampled]
        by_fold.append(tuned_thresholds(scores, scorer, cells // group_count))
    thresholds: Array = np.array(by_fold)[results.test_folds, cohort_ids[results.test_rows]]
    return thresholds
