"""Test rows choose nothing: with the split fixed and the test labels flipped, every fitted value stays the same."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dro.evaluation.selection import ValidationScore
from dro.groups.splits import Role
from dro.runs.arrays import keep_table, read_tensors
from dro.runs.problems import material_of
from dro.runs.records import State, Status
from dro.runs.store import Run
from dro.runs.submission import delete_runs, resume
from dro.runs.views import comparisons
from dro.runs.views.results import Results
from dro.runs.views.selector import Selector
from dro.runs.worker import extras
from tests.helpers import completed, trained


@pytest.fixture(scope="module")
def run_pair(patients_file):
    """A run, and a copy that is trained again after its test labels are flipped.

    The metric is AUROC, since models that tie in accuracy would hide a choice that reads test labels.
    """
    original = trained(
        data={"source": str(patients_file), "target": "outcome"},
        groups={"by": ["site"]},
        split={"folds": 1},
        training={"objectives": ["cvar", "graph_dro"], "tau": [0.05, 0.5], "seeds": 2, "epochs": 20, "metric": "auroc"},
    )
    material = material_of(original)
    frame = material.frame.copy()
    frame["outcome"] = pd.Categorical.from_codes(material.truth ^ (material.roles[0] == Role.TEST), material.classes)
    ignored = shutil.ignore_patterns("*.safetensors", "plan.json")
    flipped = Run(
        shutil.copytree(original.folder, original.folder.with_name("20200101-000000-0000f11b"), ignore=ignored)
    )
    record_path = flipped.folder / "run.json"
    record_path.write_text(record_path.read_text().replace(original.record.table, keep_table(frame)))
    flipped.write_status(Status(State.CANCELLED))
    resume(flipped)
    yield original, completed(flipped)
    delete_runs([flipped])


def fit_calibration(results):
    problems = [results.material.problem(0, results.encodings[0])]
    return extras.compute_probabilities(results, "erm", problems)["calibration_0"]


def collect_fitted_values(run):
    results = Results(run, material_of(run))
    methods = comparisons.compare(results, references=True).methods
    return {
        "stored arrays": {path.name: read_tensors(path) for path in run.folder.glob("**/*.safetensors")},
        "encodings": results.encodings,
        "choice": (results.choices, results.ranking),
        "threshold": {method.name: method.threshold for method in methods if method.name.startswith("threshold")},
        "calibration": fit_calibration(results),
    }


def find_label_dependent_values(run_pair):
    original, flipped = map(collect_fitted_values, run_pair)
    names = []
    for name in original:
        try:
            np.testing.assert_equal(flipped[name], original[name])
        except AssertionError:
            names.append(name)
    return names


def test_flipping_test_labels_mirrors_the_test_score(run_pair):
    original, flipped = (run.summary["results"][0]["overall"] for run in run_pair)
    assert flipped == pytest.approx(1 - original)


def test_no_fitted_value_depends_on_a_test_label(run_pair):
    assert find_label_dependent_values(run_pair) == []


def test_a_threshold_tuned_on_test_rows_is_detected(run_pair, monkeypatch):
    monkeypatch.setattr(comparisons, "Role", SimpleNamespace(TRAIN=Role.TRAIN, VALIDATION=Role.TEST))
    assert find_label_dependent_values(run_pair) == ["threshold"]


def test_a_calibration_fitted_on_test_rows_is_detected(run_pair, monkeypatch):
    compute_probabilities = extras.compute_probabilities

    def compute_on_test_rows(results, objective, _):
        material = replace(results.material, oracle=True)
        leaking = SimpleNamespace(run=results.run, material=material, weights=results.weights, context=results.context)
        return compute_probabilities(leaking, objective, [material.problem(0, results.encodings[0])])

    monkeypatch.setattr(extras, "compute_probabilities", compute_on_test_rows)
    assert find_label_dependent_values(run_pair) == ["calibration"]


def test_a_method_selected_on_test_rows_is_detected(run_pair, monkeypatch):
    def score_on_test_rows(results):
        material = replace(results.material, oracle=True)
        scorer = material.build_judge(0, results.truth).scorer
        predictions = {setting: results.predict_test_rows([setting]) for setting in results.settings}
        return Selector(
            {key: [ValidationScore.from_predictions(scorer, each)] for key, each in predictions.items()}, 0, 1
        )

    monkeypatch.setattr(Results, "selector", property(score_on_test_rows))
    assert find_label_dependent_values(run_pair) == ["choice"]
