import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, true_negative_rate, true_positive_rate
from scipy.special import log_softmax
from scipy.stats import binomtest
from sklearn import metrics

from dro.evaluation import clinical, narrative, tables
from dro.evaluation.calibration import calibrated, calibration_error, fit_calibration
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.evaluation.scores import Scorer
from dro.evaluation.thresholds import tuned_thresholds
from dro.figures.text import safe_csv
from dro.groups.grouping import Grouping

RANDOM = np.random.default_rng(0)
GROUPS = Grouping(RANDOM.integers(0, 3, 900), ("a", "b", "c"))
TRUTH = (RANDOM.random(900) < 0.3).astype(np.uint8)
SCORE = (0.3 * TRUTH + 0.7 * RANDOM.random(900)).round(2)


def compared(predictions, truth, groups, metric="accuracy", patients=None):
    grouping = Grouping(np.array(groups), tuple("abc"[: max(groups) + 1]))
    method = Method("erm", "ERM", np.array([predictions], float))
    return Comparison([method], metric, np.array(truth, np.uint8), grouping, patients)


def answers(truth=TRUTH, score=SCORE):
    return clinical.Answers(truth, Method("erm", "ERM", score[None]), np.stack([score >= 0.5, score < 0.5], 1), score)


def by_fairlearn(metric, predictions):
    return MetricFrame(metrics=metric, y_true=TRUTH, y_pred=predictions, sensitive_features=GROUPS.ids)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("sensitivity", metrics.recall_score),
        ("auroc", metrics.roc_auc_score),
    ],
)
def test_scores_equal_scikit_learns(name, theirs):
    expected, scorer = (
        by_fairlearn(theirs, SCORE if name == "auroc" else SCORE >= 0.5),
        Scorer(name, TRUTH, GROUPS.ids, 3),
    )
    assert scorer(SCORE[None])[0] == pytest.approx(expected.by_group.to_numpy())
    assert scorer.worst(scorer(SCORE[None]))[0] == pytest.approx(expected.group_min())
    assert scorer.overall()(SCORE[None])[0, 0] == pytest.approx(expected.overall)


def test_mse_averages_outputs_and_its_worst_is_the_highest():
    truth, predicted = np.random.default_rng(1).normal(size=(2, 900, 4))
    scorer = Scorer("mse", truth, GROUPS.ids, 3)
    expected = [metrics.mean_squared_error(truth[GROUPS.ids == n], predicted[GROUPS.ids == n]) for n in range(3)]
    assert scorer(predicted[None])[0] == pytest.approx(expected) and scorer.worst(np.array(expected)) == max(expected)


@pytest.mark.parametrize("threshold", [0.3, 0.6])
def test_clinical_measures_equal_fairlearns(threshold):
    found = clinical.measures(answers(), GROUPS, threshold).pivot(index="group", columns="measure", values="value")
    theirs = {
        "sensitivity": true_positive_rate,
        "specificity": true_negative_rate,
        "PPV": metrics.precision_score,
        "NPV": lambda t, p: metrics.precision_score(t, p, pos_label=0),
    }
    expected = by_fairlearn(theirs, (threshold <= SCORE).astype(int))
    np.testing.assert_allclose(found[list(theirs)], [expected.overall, *expected.by_group.to_numpy()], rtol=1e-6)
    assert found["AUROC"]["Everyone"] == pytest.approx(metrics.roc_auc_score(TRUTH, SCORE))
    assert (
        clinical.confusion(answers(), threshold, ("no", "yes")) == metrics.confusion_matrix(TRUTH, threshold <= SCORE)
    ).all(axis=None)


def test_top_three_and_missed_grave_diagnoses():
    random = np.random.default_rng(0)
    truth, chances = random.integers(0, 6, 900).astype(np.uint8), random.random((900, 6))
    many = clinical.Answers(truth, Method("erm", "ERM", chances.argmax(1)[None]), np.argsort(-chances)[:, :3], SCORE)
    found = (
        clinical.measures(many, GROUPS, 0.5, np.arange(6) == 2)
        .query("group == 'Everyone'")
        .set_index("measure")["value"]
    )
    assert found["top-3 accuracy"] == pytest.approx(metrics.top_k_accuracy_score(truth, chances, k=3))
    assert found["grave diagnoses missed"] == pytest.approx(
        1 - metrics.recall_score(truth == 2, chances.argmax(1) == 2)
    )


def test_the_roc_curve_has_scikit_learns_area():
    curve = clinical.roc(answers())
    assert metrics.auc(curve["x"], curve["y"]) == pytest.approx(metrics.roc_auc_score(TRUTH, SCORE), abs=1e-3)


def test_net_benefit_by_hand():
    curve = clinical.net_benefit(np.array([0.9, 0.9, 0.9, 0.1]), np.array([1, 1, 0, 0]))
    assert np.interp(0.2, curve["x"], curve["y"]) == pytest.approx(2 / 4 - 1 / 4 * 0.2 / 0.8)


def test_overall_and_group_mean_are_labelled_apart():
    line = tables.methods_table(compared([1] * 90 + [0] * 10, [1] * 100, [0] * 90 + [1] * 10)).iloc[0]
    assert line["Overall"].startswith("90.0%") and (line["Mean of groups"], line["Worst group"]) == ("50.0%", "0.0%")


def test_an_undefined_measure_is_not_zero_and_still_exports():
    grouping = Grouping(np.repeat([0, 1], 20), ("mixed", "all well"))
    found = clinical.measures(answers(np.array([0, 1] * 10 + [0] * 20, np.uint8), np.full(40, 0.1)), grouping, 0.5)
    undefined = set(found[found["value"].isna()][["group", "measure"]].itertuples(index=False, name=None))
    assert undefined == {
        ("Everyone", "PPV"),
        ("mixed", "PPV"),
        *(("all well", m) for m in ("PPV", "sensitivity", "AUROC")),
    }
    assert tables.measures_table(found)["PPV"].str.startswith("undefined").all()
    assert b'"all well","AUROC",,,,20' in safe_csv(found)


def test_three_of_three_and_one_of_one_get_wide_intervals_and_are_never_the_worst():
    found = compared([1, 1, 1, 0] + [1] * 40, [1] * 44, [0, 0, 0, 1] + [2] * 40)
    assert found.groups["low"][0] == pytest.approx(binomtest(3, 3).proportion_ci(method="wilson").low)
    assert found.groups["high"][1] > 0.75 and found.groups["few"].tolist() == [True, True, False]
    assert found.summary["worst_name"]["erm"] == "c"


def test_copies_of_a_patients_row_do_not_narrow_the_interval():
    once = compared(SCORE[:200], TRUTH[:200], [0] * 200).groups.iloc[0]
    copied = compared(
        SCORE[:200].repeat(9), TRUTH[:200].repeat(9), [0] * 1_800, patients=np.arange(200).repeat(9)
    ).groups.iloc[0]
    assert copied["high"] - copied["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


def test_the_auroc_interval_is_as_wide_as_a_plain_bootstraps():
    resamples = np.random.default_rng(0).integers(0, 900, (300, 900))
    width = 2 * 1.96 * np.std([metrics.roc_auc_score(TRUTH[rows], SCORE[rows]) for rows in resamples])
    found = compared(SCORE, TRUTH, [0] * 900, "auroc").groups.iloc[0]
    assert found["high"] - found["low"] == pytest.approx(width, rel=0.15)


def test_a_model_that_only_predicts_the_majority_is_called_that():
    said = narrative.list_cautions(compared([0] * 1_000, [0] * 995 + [1] * 5, [0] * 1_000), ("well", "ill"))
    assert said[0] == "ERM: the answer is “well” for practically every row, whatever the inputs."


def test_a_near_perfect_score_prompts_a_question_about_leaks():
    assert "give the outcome away" in narrative.list_cautions(compared(TRUTH, TRUTH, [0] * 900), ("well", "ill"))[0]
    assert not narrative.list_cautions(compared(SCORE, TRUTH, [0] * 900), ("well", "ill"))


def test_calibration_undoes_a_distortion_that_differs_by_cohort():
    random = np.random.default_rng(0)
    logits, cohort = random.normal(-1, 1.5, 20_000), random.integers(0, 2, (20_000, 1))
    truth = (random.random(20_000) < 1 / (1 + np.exp(-logits))).astype(int)
    logs = log_softmax(np.stack([0 * logits, 0.01 * (logits + 2 * cohort[:, 0])], 1), axis=1)
    shown = calibrated(logs[10_000:], cohort[10_000:], fit_calibration(logs[:10_000], cohort[:10_000], truth[:10_000]))
    assert np.abs(shown[:, 1] - 1 / (1 + np.exp(-logits[10_000:]))).max() < 0.04
    assert calibration_error(np.array([0.15, 0.15, 0.95, 0.95]), np.array([0, 0, 1, 0])) == pytest.approx(0.3)


def test_each_cohort_gets_its_own_threshold():
    cohort, scorer = GROUPS.ids % 2, Scorer("accuracy", TRUTH, GROUPS.ids % 2 * 2 + TRUTH, 4)
    assert tuned_thresholds(SCORE / 2 + 0.4 * cohort, scorer, np.array([0, 0, 1, 1])) == pytest.approx(
        [0.25, 0.65], abs=0.04
    )


def test_a_regression_that_is_worse_than_the_mean_is_called_that():
    truth, grouping = SCORE[:, None], Grouping(np.zeros(900, int), ("a",))
    mean = Method("mean", "Training mean", np.full((1, 900, 1), SCORE.mean()))
    comparison = Comparison([Method("erm", "ERM", truth[None] + 1)], "mse", truth, grouping, training_mean=mean)
    assert "worse than the mean" in narrative.list_cautions(comparison, ())[0]
