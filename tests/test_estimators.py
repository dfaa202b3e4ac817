import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import dro
from dro.objectives.catalogue import OBJECTIVES
from tests.helpers import patients

FRAME, NEW = patients(), patients(seed=1)
INPUTS = ["age", "sex", "site", "smoker"]


@parametrize_with_checks([dro.RobustClassifier(device="cpu"), dro.RobustRegressor(device="cpu")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_groups_lift_the_rare_class():
    def sensitivity(objective, groups=None):
        model = dro.RobustClassifier(objective).fit(FRAME[INPUTS], FRAME["outcome"], groups=groups)
        return (model.predict(NEW[INPUTS])[NEW["outcome"] == "ill"] == "ill").mean()

    assert sensitivity("group_dro", FRAME["outcome"]) > sensitivity("erm") + 0.2
    with pytest.raises(dro.UserError, match="Pass `groups`"):
        sensitivity("group_dro")


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_frame_with_words_and_gaps_and_two_outputs(objective):
    inputs = FRAME[INPUTS].mask(np.random.default_rng(0).random((900, 4)) < 0.02)
    model = dro.RobustRegressor(objective, epochs=40).fit(inputs, FRAME[["pressure", "weight"]], groups=FRAME["site"])
    assert model.score(NEW[INPUTS], NEW[["pressure", "weight"]]) > 0.75


def test_in_a_pipeline_in_a_grid_search_with_groups():
    with sklearn.config_context(enable_metadata_routing=True):
        model = dro.RobustClassifier("group_dro", epochs=10).set_fit_request(groups=True)
        grid = {"robustclassifier__objective": ["erm", "balanced"]}
        search = GridSearchCV(
            make_pipeline(FunctionTransformer(), model),
            grid,
            cv=StratifiedKFold(2),
            scoring="balanced_accuracy",
            error_score="raise",
        )
        search.fit(FRAME[INPUTS], FRAME["outcome"], groups=FRAME["outcome"])
    assert search.best_params_ == {"robustclassifier__objective": "balanced"}


def fit_classifier(inputs, **arguments):
    return dro.RobustClassifier("erm", epochs=10).fit(inputs, FRAME["outcome"], **arguments)


def test_a_missing_value_in_an_integer_category_leaves_other_rows_unchanged():
    inputs = pd.DataFrame({"decade": (FRAME["age"] // 10).astype("category")})
    with_missing = pd.DataFrame({"decade": (FRAME["age"] // 10).mask(FRAME.index == 0)})
    model = fit_classifier(inputs)
    np.testing.assert_array_equal(model.predict_proba(with_missing)[1:], model.predict_proba(inputs)[1:])


@pytest.mark.parametrize("dtype", [object, "str", "Float64", "double[pyarrow]"])
def test_numbers_are_numbers_in_any_dtype(dtype):
    inputs = FRAME[["pressure"]]
    expected = fit_classifier(inputs).predict_proba(inputs)
    np.testing.assert_array_equal(fit_classifier(inputs.astype(dtype)).predict_proba(inputs.astype(dtype)), expected)


def test_dates_with_a_time_zone_are_instants():
    dates = pd.to_datetime(FRAME["age"], unit="D", utc=True)
    model = fit_classifier(dates.to_frame())
    expected = model.predict_proba(dates.to_frame())
    np.testing.assert_array_equal(model.predict_proba(dates.dt.tz_convert("Asia/Tokyo").to_frame()), expected)
    assert np.ptp(expected[:, 1]) > 0.2


def test_groups_may_be_a_one_column_frame():
    first, second = (fit_classifier(FRAME[INPUTS], groups=groups) for groups in (FRAME[["site"]], FRAME["site"]))
    np.testing.assert_array_equal(first.predict_proba(NEW[INPUTS]), second.predict_proba(NEW[INPUTS]))


def test_a_random_state_instance_seeds_the_model():
    def predict(seed):
        model = dro.RobustRegressor(epochs=1, random_state=np.random.RandomState(seed))
        return model.fit(FRAME[INPUTS], FRAME["weight"]).predict(NEW[INPUTS]).tolist()

    assert predict(1) == predict(1) != predict(2)


def test_more_groups_than_a_16_bit_integer_holds():
    inputs = np.random.default_rng(0).normal(size=(70_000, 1))
    model = dro.RobustClassifier("balanced", epochs=1).fit(inputs, inputs[:, 0] > 0, groups=np.arange(70_000) // 2)
    assert model.score(inputs, inputs[:, 0] > 0) > 0.95


def test_sample_weight_moves_the_predicted_rate():
    weights = np.where(FRAME["outcome"] == "ill", 0.45, 0.1)
    expected = weights[FRAME["outcome"] == "ill"].sum() / weights.sum()
    probabilities = fit_classifier(FRAME[[*INPUTS, "pressure"]], sample_weight=weights).predict_proba(
        FRAME[[*INPUTS, "pressure"]]
    )
    assert np.average(probabilities[:, 0], weights=weights) == pytest.approx(expected, abs=0.06)
