"""Scoring a new table: one output row for each input row, read with the stored schema alone."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dro
from dro.data.sets import ddxplus
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import results_of
from dro.runs.views.scoring import build_template, score_table
from tests.helpers import patients, trained

BRIEF_TRAINING = {"objectives": ["cvar"], "alpha": [0.7], "seeds": 2, "epochs": 5, "references": False}


def generate_admissions(row_count, seed):
    """Return a table of text cells with every kind of column, and values whose reading could depend on their batch."""
    random, frame = np.random.default_rng(seed), patients(row_count, seed)
    columns = {
        "mrn": [f"{seed}{index:06}" for index in range(row_count)],
        "grade": random.integers(1, 5, row_count),
        "dipstick": random.choice(["-", "+", "2+"], row_count),
        "region": random.choice(["NA", "EU", "APAC"], row_count),
        "balance": random.choice(["(5.5)", "12.25", "3.5", "(20.75)"], row_count),
        "admitted": (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, row_count), "D")).strftime(
            "%d/%m/%Y"
        ),
        "signs": random.choice(["['cough']", "['cough', 'fever']", "[]"], row_count),
    }
    return pd.concat([pd.DataFrame(columns), frame], axis=1).astype("str")


NEW_ROWS = generate_admissions(40, seed=1).drop(columns="outcome")


@pytest.fixture(scope="module")
def admissions_run(tmp_path_factory):
    generate_admissions(600, seed=0).to_csv(path := tmp_path_factory.mktemp("tables") / "admissions.csv", index=False)
    return trained(data={"source": str(path), "target": "outcome"}, split={"folds": 2}, training=BRIEF_TRAINING)


@pytest.fixture(scope="module")
def score_csv(admissions_run, tmp_path_factory):
    path, predictor = tmp_path_factory.mktemp("new") / "new.csv", predictor_of(results_of(admissions_run), "cvar")

    def score(frame, footer="", **options):
        path.write_text(frame.to_csv(index=False, **options) + footer)
        return score_table(predictor, path).frame

    return score


@settings(max_examples=25)
@given(
    row_indices=st.lists(st.integers(0, len(NEW_ROWS) - 1), min_size=1, max_size=12),
    blank_seed=st.integers(0, 3),
    blank_text=st.sampled_from(["", "n/a"]),
)
def test_a_rows_prediction_is_the_same_in_any_batch_and_order(score_csv, row_indices, blank_seed, blank_text):
    random = np.random.default_rng(blank_seed)
    blank_rates = random.choice([0, 0.3, 0.9, 1], (len(NEW_ROWS), 1))
    rows = NEW_ROWS.mask(random.random(NEW_ROWS.shape) < blank_rates, blank_text)
    expected, scored = score_csv(rows).iloc[row_indices], score_csv(rows.iloc[row_indices])
    assert scored["row"].tolist() == list(range(1, len(row_indices) + 1))
    pd.testing.assert_frame_equal(
        scored.drop(columns="row"), expected.drop(columns="row").reset_index(drop=True), atol=1e-12, rtol=0
    )


@pytest.mark.parametrize("row_index", [0, 20, 39])
@pytest.mark.parametrize("kept_columns", [[], ["mrn"]])
def test_a_blank_row_keeps_its_position(score_csv, row_index, kept_columns):
    rows = NEW_ROWS.copy()
    rows.loc[row_index, rows.columns.difference(kept_columns)] = ""
    scored = score_csv(rows)
    assert scored["mrn"].tolist() == rows["mrn"].tolist()
    assert "age" in scored["unlike training in"][row_index]


def test_a_first_row_with_missing_markers_is_not_a_units_row(score_csv):
    rows = NEW_ROWS[["age", "pressure", "weight"]].copy()
    rows.iloc[0] = ["n/a", "n/a", ""]
    assert len(score_csv(pd.concat([rows, NEW_ROWS.drop(columns=rows.columns)[1:]], axis=1))) == len(NEW_ROWS)


def test_a_footnote_is_no_row(score_csv):
    assert len(score_csv(NEW_ROWS, "\nSource: ward register\n")) == len(NEW_ROWS)


def test_one_row_is_read_with_another_separator(score_csv):
    pd.testing.assert_frame_equal(score_csv(NEW_ROWS[:1], sep=";"), score_csv(NEW_ROWS[:1]))


def test_a_blank_date_column_is_scored_and_flagged(score_csv):
    assert score_csv(NEW_ROWS.assign(admitted=""))["unlike training in"].str.contains("admitted").all()


def test_a_cell_of_another_type_is_named_with_its_row(score_csv):
    with pytest.raises(dro.UserError, match="'age' held numbers in training, but row 3 has 'old'"):
        score_csv(NEW_ROWS.assign(age=["50", "60", *["old"] * 38]))


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}, {"dtype_backend": "numpy_nullable"}])
def test_a_typed_frame_scores_like_its_file(admissions_run, score_csv, tmp_path, options):
    rows = NEW_ROWS.assign(grade=["", *NEW_ROWS["grade"][1:]])
    rows.to_csv(tmp_path / "new.csv", index=False)
    frame = pd.read_csv(tmp_path / "new.csv", keep_default_na=False, na_values=[""], **options)
    frame["admitted"] = pd.to_datetime(frame["admitted"], dayfirst=True).dt.tz_localize("Asia/Tokyo")
    scored = dro.predict(admissions_run.id, frame, objective="cvar")
    np.testing.assert_allclose(scored["score"], score_csv(rows)["score"], atol=1e-12)


def test_the_score_and_threshold_decide(binary_run):
    scored = dro.predict(binary_run.id, patients(300, seed=1), objective="balanced")
    assert ((scored["prediction"] == "ill") == (scored["score"] >= scored["threshold"])).all()
    assert ((scored["prediction"] == "ill") != (scored["probability: ill"] >= 0.5)).any()


def test_training_rows_are_reported(binary_run):
    with pytest.warns(UserWarning, match=r"of these 900 rows equal a row that the model was trained on.*dro export"):
        dro.predict(binary_run.id, patients())


def test_rows_that_equal_training_rows_by_chance_are_not_reported(diagnosis_run):
    results = results_of(diagnosis_run)
    held_out = results.material.inputs_frame(results.test_rows)
    assert score_table(predictor_of(results, "erm"), held_out).notes == []


def test_the_template_holds_the_needed_columns(admissions_run):
    assert list(build_template(results_of(admissions_run)).columns) == list(NEW_ROWS.columns.drop("mrn"))


@pytest.mark.parametrize("has_dictionary_in_training", [False, True])
def test_ddxplus_predictions_do_not_depend_on_later_downloads(tmp_path, monkeypatch, has_dictionary_in_training):
    def set_dictionary(is_present):
        symptoms = {"E_1": "Cough", "E_2": "Fever"} if is_present else {}
        labels = {"SEX": {"F": "Women", "M": "Men"}, "INITIAL_EVIDENCE": symptoms, "EVIDENCES": symptoms}
        monkeypatch.setattr(ddxplus, "_load_english_labels", lambda: labels)

    codes = np.random.default_rng(0).choice(["E_1", "E_2"], 300)
    frame = pd.DataFrame({"AGE": patients(300)["age"], "SEX": np.resize(["F", "M"], 300), "INITIAL_EVIDENCE": codes})
    frame = frame.assign(EVIDENCES=[f"['{code}']" for code in codes], PATHOLOGY=np.where(codes == "E_1", "Cold", "Flu"))
    frame.to_csv(tmp_path / "release.csv", index=False)
    set_dictionary(has_dictionary_in_training)
    run = trained(data={"source": str(tmp_path / "release.csv")}, training=BRIEF_TRAINING | {"epochs": 20})
    set_dictionary(not has_dictionary_in_training)
    scored = score_table(predictor_of(results_of(run), "erm"), frame).frame
    assert scored["prediction"].tolist() == frame["PATHOLOGY"].tolist()


def test_the_model_file_holds_nothing_of_under_three_patients(tmp_path):
    frame = patients(300).assign(patient_id=np.arange(300) // 5, signs="['cough']")
    frame.loc[:4, ["site", "signs", "outcome", "weight"]] = ["Rare site", "['rare sign']", "rare class", 123.456]
    frame.to_csv(tmp_path / "table.csv", index=False)
    features = ["site", "signs", "weight"]
    run = trained(
        data={"source": str(tmp_path / "table.csv"), "target": "outcome", "features": features}, training=BRIEF_TRAINING
    )
    content = predictor_of(results_of(run), "erm").export()
    metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]["dro"]
    assert "North" in metadata
    assert [text for text in ("Rare site", "rare sign", "rare class", "123.456") if text in metadata] == []


@pytest.fixture(scope="module")
def coded_run(tmp_path_factory):
    frame = patients(300).assign(
        temp=[f"{36 + index % 30 / 10:.1f} C" for index in range(300)],
        bp=[f"{110 + index % 40}/{60 + index % 23}" for index in range(300)],
        sex=[1.0, 2.0] * 150,
    )
    frame.loc[:20, "age"] = 999
    path = tmp_path_factory.mktemp("tables") / "coded.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels={"sex": {1: "Men", 2: "Women"}})
    features = ["age", "sex", "temp", "bp (first)", "bp (second)"]
    return trained(data={"source": str(path), "target": "outcome", "features": features}, training=BRIEF_TRAINING)


def test_new_rows_are_read_with_the_stored_codes_units_and_pairs(coded_run):
    coded = pd.DataFrame({"age": ["999"], "sex": [2], "temp": [">37.5 C"], "bp": ["120/70"]})
    plain = pd.DataFrame({"age": [None], "sex": ["Women"], "temp": [37.5], "bp (first)": [120], "bp (second)": [70]})
    scored = dro.predict(coded_run.id, coded)
    pd.testing.assert_frame_equal(scored, dro.predict(coded_run.id, plain))
    assert scored["unlike training in"][0] == ""


def test_a_new_row_in_another_unit_is_refused(coded_run):
    with pytest.raises(dro.UserError, match="row 1 has '99\\.5 F'"):
        dro.predict(coded_run.id, pd.DataFrame({"age": [50], "sex": [2], "temp": ["99.5 F"], "bp": ["120/70"]}))


def test_a_new_spss_file_is_read_by_its_own_labels(coded_run, tmp_path):
    frame = pd.DataFrame({"age": [50.0], "sex": [1.0], "temp": [37.0], "bp": ["120/70"]})
    pyreadstat.write_sav(frame, tmp_path / "new.sav", variable_value_labels={"sex": {1: "Women"}})
    expected = dro.predict(coded_run.id, frame.assign(sex="Women"))
    pd.testing.assert_frame_equal(dro.predict(coded_run.id, tmp_path / "new.sav"), expected)
