"""One model, one number: scikit-learn recounts what each interface shows, from the exported predictions."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from dro.evaluation.story import build_story
from dro.figures.report import report
from dro.figures.text import safe_csv
from dro.groups.splits import Role
from dro.runs.views import audit
from dro.runs.views.comparisons import compare
from dro.runs.views.export import build_prediction_table
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import results_of
from dro.training.layers import mean_outputs
from tests.helpers import patients, trained


def read_export(run, objective):
    table = pd.read_csv(io.BytesIO(safe_csv(build_prediction_table(results_of(run)))))
    return table[table["method"] == f"mlp/{objective}"]


def test_exported_rows_are_the_files_rows(binary_run):
    exported = read_export(binary_run, "erm")
    assert list(exported.columns) == ["row", "fold", "group", "method", "y_true", "y_pred", "score", "probability"]
    assert exported["row"].tolist() == list(range(1, 901))
    assert exported["y_true"].tolist() == patients()["outcome"].tolist()


def test_export_counts_blank_and_filtered_records_and_carries_the_patient_id(tmp_path):
    frame = patients(200).assign(patient_id=[f"P{index // 2}" for index in range(200)]).astype(object)
    frame.iloc[5] = None
    frame.to_csv(tmp_path / "table.csv", index=False)
    run = trained(
        data={"source": str(tmp_path / "table.csv"), "target": "outcome", "filters": [{"column": "age", "min": 30}]},
        training={"objectives": [], "seeds": 1, "epochs": 1, "references": False},
    )
    exported = read_export(run, "erm")
    assert exported["patient_id"].tolist() == frame["patient_id"][exported["row"] - 1].tolist()


@pytest.mark.parametrize("threshold", [0.5, 0.3])
@pytest.mark.parametrize("objective", ["erm", "balanced"])
def test_measures_match_a_recount(binary_run, objective, threshold):
    exported = read_export(binary_run, objective)
    measures = audit.measures(results_of(binary_run), objective, (), threshold).set_index(["group", "measure"])["value"]
    for group, rows in [("Everyone", exported), *exported.groupby(exported["group"].str.partition(",")[0])]:
        labels, decisions = rows["y_true"] == "ill", rows["score"] >= threshold
        expected = {
            "sensitivity": metrics.recall_score(labels, decisions),
            "specificity": metrics.recall_score(~labels, ~decisions),
            "PPV": metrics.precision_score(labels, decisions),
            "NPV": metrics.precision_score(~labels, ~decisions),
            "AUROC": metrics.roc_auc_score(labels, rows["score"]),
        }
        assert measures[group].to_dict() == pytest.approx(expected)


def test_story_matches_a_recount(binary_run):
    results = results_of(binary_run)
    story = build_story(compare(results), "balanced", results.grouping.names.index("Women, ill"), ("well", "ill"))

    def count_in_100(objective, group):
        rows = read_export(binary_run, objective).query("group == @group")
        return round(100 * metrics.recall_score(rows["y_true"], rows["y_pred"], pos_label="ill"))

    assert story.ordinary_frequency == count_in_100("erm", "Women, ill")
    assert story.other_groups_frequency == count_in_100("erm", "Men, ill")
    assert story.robust_frequency == count_in_100("balanced", "Women, ill")


def test_report_gives_the_recounted_sensitivity_in_both_tables(binary_run):
    rows = read_export(binary_run, "erm").query("group == 'Women, ill'")
    sensitivity = metrics.recall_score(rows["y_true"], rows["y_pred"], pos_label="ill")
    assert report(results_of(binary_run)).count(f"<td>{sensitivity:.1%} (") >= 2


@pytest.mark.parametrize("run_name", ["binary_run", "diagnosis_run", "regression_run"])
def test_json_scores_match_a_recount(request, run_name):
    run = request.getfixturevalue(run_name)
    score = metrics.accuracy_score if run.record.classes else metrics.mean_squared_error
    for entry in run.summary["chosen"]:
        by_group = read_export(run, entry["objective"]).groupby("group")
        expected = {name: score(rows.filter(like="y_true"), rows.filter(like="y_pred")) for name, rows in by_group}
        assert {name: group["value"] for name, group in entry["groups"].items()} == pytest.approx(expected, rel=1e-5)


def test_many_class_decisions_are_those_of_the_downloadable_model(diagnosis_run):
    results = results_of(diagnosis_run)
    scores, _ = predictor_of(results, "chi2_doro").classify(results.material.inputs_frame(results.test_rows))
    assert (results.chosen["chi2_doro"].decisions[0] == scores.argmax(1)).mean() > 0.999


def test_two_class_scores_are_those_of_the_folds_mean_model(binary_run):
    results = results_of(binary_run)
    inputs = results.encodings[1].inputs(results.material.inputs_frame(results.material.rows(1, Role.TEST)))
    expected = mean_outputs(results.weights("balanced", 1), inputs, softmax=True)[:, 1]
    np.testing.assert_allclose(read_export(binary_run, "balanced").query("fold == 1")["score"], expected, atol=1e-5)
