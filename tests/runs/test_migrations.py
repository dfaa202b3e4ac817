"""What version 0.1.0 stored, from simulated rows, opens and predicts as it did there."""

import json
import shutil

import numpy as np
import pytest

import dro
from dro.figures.report import report
from dro.groups.study import study_of
from dro.runs.api import load_results
from dro.runs.drafts import load_draft
from tests.helpers import ROOT, patients

STORE = ROOT / "tests/runs/format-1-tasks"
EXPECTED_PREDICTIONS = json.loads((STORE / "predictions.json").read_text())


@pytest.fixture(autouse=True)
def _copy_store(empty_home):
    shutil.copytree(STORE, empty_home)


@pytest.mark.parametrize("name", EXPECTED_PREDICTIONS)
def test_a_format_1_run_predicts_as_before(name):
    rows = patients(8, seed=1)
    rows.loc[0, "age"] = 140
    for objective, expected in EXPECTED_PREDICTIONS[name].items():
        scored = dro.predict(name, rows, objective=None if objective == "default" else objective)
        np.testing.assert_allclose(scored[list(expected)].T, list(expected.values()), rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("name", EXPECTED_PREDICTIONS)
def test_a_format_1_run_has_a_report(name):
    results = load_results(name)
    assert results.run.record.format == 1
    assert results.grouping.names[results.material.groups[results.test_rows[0]]] in report(results)


def test_a_format_1_draft_opens_with_its_upload():
    study = study_of(load_draft())
    assert len(study.table.frame) == 200
    assert len(study.graph.edges) == 3
