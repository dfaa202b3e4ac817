"""A stored classification run as the Clinic page and the report read it."""

from functools import lru_cache

import numpy as np
import pandas as pd

from dro.data.inputs import sample
from dro.evaluation import clinical
from dro.evaluation.scores import DEFAULT_THRESHOLD, decisions
from dro.evaluation.slice_discovery import Slice, confirm_slices, search_rules
from dro.groups.grouping import Grouping, by_columns
from dro.groups.profiles import profiles
from dro.groups.splits import Role
from dro.runs.views.bedside import grave_classes
from dro.runs.views.comparisons import cohorts, compare, regrouped
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import Results

SEARCH_ROWS = 20_000


@lru_cache(4)
def group_profiles(results: Results, by: tuple[str, ...] = ()) -> pd.DataFrame:
    """Of the test rows."""
    material, rows = results.material, results.test_rows
    grouping = regrouped(results, by).of(rows)
    return profiles(material.frame.iloc[rows], material.features, material.targets[0], grouping)


def clinical_grouping(results: Results, by: tuple[str, ...]) -> Grouping:
    """Of the test rows. The run's own groups lose the outcome, so that each holds both classes."""
    return (regrouped(results, by) if by else cohorts(results)).of(results.test_rows)


@lru_cache(16)
def measures(
    results: Results, objective: str, by: tuple[str, ...] = (), threshold: float = DEFAULT_THRESHOLD
) -> pd.DataFrame:
    answers = predictor_of(results, objective).answers
    return clinical.measures(answers, clinical_grouping(results, by), threshold, grave_classes(results))


@lru_cache(4)
def discover_slices(results: Results, objective: str) -> list[Slice]:
    """Rules from validation rows, confirmed on test rows that the search never saw.

    With several folds one row validates in one and is tested in another, so at most half the patients are searched.
    """
    material = results.material
    row_indices = np.concatenate([material.rows(fold, Role.VALIDATION) for fold in results.folds])
    predictions = [
        results.predict_held_out(setting, fold, Role.VALIDATION)[0]
        for fold, setting in enumerate(results.choices[objective])
    ]
    is_correct = decisions(np.concatenate(predictions)) == material.labels(row_indices)
    patients = np.arange(len(material.frame)) if material.patients is None else material.patients
    is_searched = np.isin(patients, sample(np.unique(patients[row_indices]), int(patients.max()) // 2))
    first_indices = np.unique(row_indices, return_index=True)[1]
    searched = sample(first_indices[is_searched[row_indices[first_indices]]], SEARCH_ROWS)
    frame = material.frame.drop(columns=[*results.outcome_columns, results.run.record.patient], errors="ignore")
    search_rows = row_indices[searched]
    rules = search_rules(frame.iloc[search_rows], material.labels(search_rows), is_correct[searched], material.metric)
    confirming = np.flatnonzero(~is_searched[results.test_rows])
    comparison = compare(results).select_rows(confirming)
    return confirm_slices(rules, frame.iloc[results.test_rows[confirming]], comparison, objective)


def outcome_counts(results: Results) -> pd.Series:
    grouping = by_columns(results.material.frame, results.material.targets)
    return pd.Series(grouping.sizes, grouping.names).sort_values(ascending=False)
