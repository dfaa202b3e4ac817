from dataclasses import replace
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest
import torch

import dro
from dro.evaluation import narrative
from dro.groups.study import study_of
from dro.runs.store import find_run
from dro.runs.views import audit, learning
from dro.runs.views.comparisons import compare
from dro.runs.views.results import results_of
from dro.runs.views.sweeps import mishaps, recommendation
from dro.runs.views.tails import tail
from tests.helpers import experiment, patients, trained


def test_the_summary_adds_up(binary_run):
    summary, results = binary_run.summary, results_of(binary_run)
    assert (summary["models"], summary["rows"]["test"], summary["prior"]) == (5 * 3 * 3, 900, None)
    assert [entry["objective"] for entry in summary["results"]] == ["erm", "cvar", "cvar", "balanced", "group_dro"]
    assert [entry["verdict"] is None for entry in summary["results"]].count(False) == 3
    for entry in summary["results"]:
        sizes, values = np.array([list(group.values()) for group in entry["groups"].values()]).T
        assert entry["overall"] == pytest.approx(sizes @ values / 900) and entry["worst_group"] == values.min()
    truth = patients()["outcome"].to_numpy()[results.test_rows] == "ill"
    assert summary["results"][0]["overall"] == pytest.approx(
        ((results.chosen["erm"].predictions >= 0.5) == truth).mean()
    )


def test_balanced_training_helps_the_rare_class_and_a_threshold_competes(binary_run):
    comparison = compare(results_of(binary_run), references=True)
    assert comparison.versus_erm["balanced"].verdict == "better" and "group_dro" in comparison.versus_balanced
    assert {"majority", "linear", "trees", "threshold", "threshold_by_group"} <= set(comparison.by_group)
    assert comparison.by_group["majority"].worst == 0 and comparison.overall_score("linear") > 0.75
    assert "Cannot tell whether" in narrative.describe_threshold_baseline(comparison)


def test_regrouping_needs_no_training(binary_run):
    groups = compare(results_of(binary_run), ("site",), "auroc").groups.query("name == 'erm'")
    assert groups.set_index("group")["rows"].to_dict() == patients()["site"].value_counts().to_dict()
    assert (groups["value"] > 0.6).all()


def test_the_simpler_setting_is_selected_unless_validation_separates_them(diagnosis_run):
    results = results_of(diagnosis_run)
    assert results.choices["chi2_doro"][0].params == {"alpha": 0.9, "eps": 0.01}
    assert results.best == "erm"
    assert "cannot separate it from" in recommendation(results)


def test_a_measurably_better_objective_is_selected(binary_run):
    assert results_of(binary_run).best in ("balanced", "group_dro")


def test_the_summary_lists_inputs_and_failed_groups(graph_run):
    summary = graph_run.summary
    assert summary["inputs"] == {"features": ["x1", "x2"], "excluded": {"group": ANY}, "patient": None, "positive": "1"}
    assert "14" in summary["failed_groups"]
    assert "6" not in summary["failed_groups"]


def test_a_threshold_never_changes_auroc_and_a_constant_has_one_half(binary_run):
    comparison = compare(results_of(binary_run), ("site",), "auroc", references=True)
    assert comparison.overall_score("threshold") == comparison.overall_score("erm")
    assert comparison.overall_score("threshold_by_group") == comparison.overall_score("erm")
    assert comparison.overall_score("majority") == 0.5


@pytest.fixture(scope="module")
def coin_toss_file(tmp_path_factory):
    """The outcome is random, and `discharge` is a copy of it."""
    outcomes = np.random.default_rng(1).choice(["ill", "well"], 900)
    patients().assign(outcome=outcomes, discharge=outcomes).to_csv(
        path := tmp_path_factory.mktemp("tables") / "t.csv", index=False
    )
    return path


@pytest.mark.parametrize(
    "groups",
    [
        {"rule": [{"column": "outcome", "values": ["ill"]}]},
        {"rule": [{"column": "discharge", "values": ["ill"]}, {"column": "age", "min": 25}]},
        {"by": ["discharge"]},
        {"clusters": 2, "cluster_on": ["discharge"]},
    ],
)
def test_thresholds_stay_at_chance_when_groups_reveal_the_outcome(coin_toss_file, groups):
    training = {"objectives": [], "seeds": 1, "epochs": 3, "references": False}
    run = trained(data={"source": str(coin_toss_file), "target": "outcome"}, groups=groups, training=training)
    assert compare(results_of(run), references=True).overall_score("threshold_by_group") < 0.56


def test_a_rare_outcome_gets_balanced_accuracy_though_most_sites_have_no_event(tmp_path):
    frame = patients()
    frame.loc[frame["site"].isin(["East", "North"]), "outcome"] = "well"
    frame.to_csv(tmp_path / "t.csv", index=False)
    study = study_of(experiment(data={"source": str(tmp_path / "t.csv"), "target": "outcome"}, groups={"by": ["site"]}))
    assert study.metric == "balanced_accuracy"


def test_a_typing_error_is_named_and_leaves_a_regression_sane(tmp_path):
    frame = patients()
    frame.loc[41, "age"] = 5_500
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = {"source": str(tmp_path / "t.csv"), "target": "pressure"}
    summary = dro.run(experiment(data=data, training={"objectives": [], "seeds": 1, "references": False}))
    assert summary["results"][0]["overall"] < frame["pressure"].var() / 4
    assert any("'age'" in note and "row 42" in note for note in summary["notes"])


def test_a_setting_gives_the_same_figures_alone_and_in_a_sweep(binary_run):
    alone = dro.run(
        binary_run.record.experiment.changed(training={"objectives": ["cvar"], "alpha": [0.9], "references": False})
    )
    assert alone["results"][1]["overall"] == pytest.approx(binary_run.summary["results"][2]["overall"], abs=0.005)
    assert find_run(alone["run"]).record.table == binary_run.record.table


def test_random_labels_give_chance_and_no_verdict_of_better(tmp_path):
    patients().assign(outcome=np.random.default_rng(1).choice(["a", "b"], 900)).to_csv(tmp_path / "t.csv", index=False)
    summary = dro.run(
        experiment(
            data={"source": str(tmp_path / "t.csv"), "target": "outcome"}, training={"epochs": 15, "references": False}
        )
    )
    assert all(abs(entry["overall"] - 0.5) < 0.06 and entry["verdict"] != "better" for entry in summary["results"])


def test_what_only_test_rows_have_is_handled_and_reported(tmp_path):
    frame = patients()
    frame.loc[(frame["site"] == "West") & (frame["age"] > 80), ["outcome", "age"]] = "lost", 120
    frame.to_csv(tmp_path / "t.csv", index=False)
    data, training = {"source": str(tmp_path / "t.csv"), "target": "outcome"}, {"objectives": [], "epochs": 5}
    notes = " ".join(
        dro.run(
            experiment(data=data, groups={"by": ["site"]}, split={"test_groups": ["West"]}, training=training),
            references=True,
        )["notes"]
    )
    assert "never trained on, so it gets them wrong: 'lost'" in notes and "outside the range" in notes
    assert f"never saw, which is ignored: {(frame['site'] == 'West').sum()}." in notes


def test_a_collapse_is_recognised_and_explained(binary_run):
    (said,) = mishaps(results_of(binary_run))
    assert said.startswith("CVaR (alpha 0.1) collapsed") and "Raise alpha" in said


def test_doro_recovers_from_wrong_labels():
    summary = dro.run(
        experiment(preset="outliers", training={"objectives": ["cvar", "cvar_doro"], "references": False})
    )
    erm, cvar, cvar_doro = (entry["overall"] for entry in summary["chosen"])
    assert cvar < erm - 0.05
    assert cvar_doro > erm - 0.02


def test_doro_drops_wrong_labels(diagnosis_run):
    results = results_of(diagnosis_run)
    found = tail(results, "erm", "cvar_doro", alpha=0.5, eps=0.2)
    caught, corrupted = found.caught()
    assert corrupted / len(found.rows) == pytest.approx(0.2, abs=0.01) and caught > 0.8 * corrupted
    assert found.weighted / len(found.rows) == pytest.approx(0.4, abs=0.01)
    assert found.by_group().sum().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize("form", ["cvar_doro", "chi2_doro"])
def test_the_weights_shown_are_those_that_training_gives(diagnosis_run, form):
    found = tail(results_of(diagnosis_run), "erm", form, alpha=0.3, eps=0.1)
    losses = torch.tensor(found.losses, requires_grad=True)
    dro.risk(losses, form, alpha=0.3, eps=0.1).backward()
    trained_with = pd.Series(losses.grad.numpy()).groupby(found.losses).transform("mean")
    np.testing.assert_allclose(found.weights, trained_with, atol=1e-12)


def test_a_graph_run_keeps_its_prior_weights_hops_and_boundary(graph_run):
    results = results_of(graph_run)
    weights = learning.final_weights(results, 0)
    assert weights["Prior"].to_dict() == graph_run.summary["prior"] and list(weights.index) == list("012345")
    assert 0 < (weights["Graph DRO"] - weights["Prior"]).abs().sum() / 2 <= 0.05 + 1e-5
    hops = learning.by_hop(results, compare(results))
    assert hops["erm"]["1 hop"] > hops["erm"]["2 hops"]
    found = learning.boundary(results, "erm", 0)
    trained_on = found.points[~found.points["test"]]
    sides = found.positive[found.y.searchsorted(trained_on["y"]), found.x.searchsorted(trained_on["x"])] > 0.5
    assert (sides == trained_on["label"]).mean() > 0.8


def test_regression_with_two_outputs_under_every_objective(regression_run):
    summary = regression_run.summary
    assert summary["metric"] == "mse" and len(summary["results"]) == 11
    guessing = compare(results_of(regression_run), references=True).overall_score("mean")
    assert all(10 < entry["overall"] < guessing / 3 for entry in summary["results"])  # The noise alone gives 12.5.


def test_the_slice_search_sees_neither_confirmation_rows_nor_leaks(coin_toss_file, monkeypatch):
    training = {"objectives": [], "seeds": 1, "epochs": 3, "references": False}
    run, frames = trained(data={"source": str(coin_toss_file), "target": "outcome"}, training=training), []
    monkeypatch.setattr(audit, "search_rules", lambda frame, *_: frames.append(frame))
    monkeypatch.setattr(audit, "confirm_slices", lambda _, frame, *__: frames.append(frame))
    audit.discover_slices(replace(results_of(run)), "erm")
    assert min(map(len, frames)) > 100
    assert frames[0].index.intersection(frames[1].index).empty
    assert not {"outcome", "discharge"} & set(frames[0].columns)


def test_a_moved_threshold_never_depends_on_the_rows_own_outcome(tmp_path):
    """Here only the ill are pooled, and there are so many wards that the column counts as text."""
    wards = [f"Ward {n % 3 if n < 400 else n}" for n in range(900)]
    patients().assign(ward=wards).to_csv(tmp_path / "t.csv", index=False)
    run = trained(
        data={"source": str(tmp_path / "t.csv"), "target": "outcome"},
        groups={"by": ["ward", "outcome"], "pool_below": 50},
        split={"folds": 1},
        training={"objectives": [], "seeds": 1, "epochs": 5, "references": False},
    )
    by_group = compare(results := results_of(run), references=True).by_group
    thresholds = pd.Series(by_group["threshold_by_group"].method.threshold)
    assert thresholds.groupby(np.array(wards)[results.test_rows]).nunique().max() == 1 < thresholds.nunique()


def test_importance_ranks_the_inputs_that_the_outcome_follows(regression_run):
    importance = regression_run.summary["importance"]
    assert set(list(importance)[:2]) == {"age", "sex"}
    assert importance["smoker"] < 0.05


def test_a_run_of_many_days_is_refused():
    training = {"epochs": 10_000, "seeds": 100, "hidden": [4_096] * 8}
    with pytest.raises(dro.UserError, match="Too many days of training"):
        dro.run(experiment(preset="ddxplus-simulated", training=training))
