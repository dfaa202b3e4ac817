import json

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open

import dro
from dro.evaluation.calibration import calibration_error
from dro.runs.views import audit
from dro.runs.views.bedside import bedside_of
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import results_of
from tests.helpers import patients, trained

NEW = patients(400, seed=1)


def test_new_rows_are_scored_well_however_they_are_saved(binary_run, tmp_path):
    scored = dro.predict(binary_run.id, NEW, objective="erm")
    assert (scored["prediction"] == NEW["outcome"]).mean() > 0.7
    messy = NEW.iloc[:, -2::-1].rename(columns=str.upper).assign(SEX=NEW["sex"].str.lower(), remark="x")
    messy.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    pd.testing.assert_frame_equal(dro.predict(binary_run.id, tmp_path / "t.csv", objective="erm"), scored)
    pd.testing.assert_frame_equal(dro.predict(binary_run.id, NEW[:1], objective="erm"), scored[:1], atol=1e-5)


def test_strange_rows_are_flagged_and_mistakes_named(binary_run):
    assert dro.predict(binary_run.id, NEW[:1].assign(age=140, site="Moon"))["unlike training in"][0] == "age; site"
    with pytest.raises(dro.UserError, match="needs a column 'age'"):
        dro.predict(binary_run.id, NEW.drop(columns="age"))
    with pytest.raises(dro.UserError, match=r"no run '\.\./nope'"):
        dro.predict("../nope", NEW)


def test_a_regression_predicts_in_the_outcomes_units(regression_run):
    scored = dro.predict(regression_run.id, NEW, objective="erm")
    assert (scored["predicted: pressure"] - NEW["pressure"]).abs().mean() < 4.5


def test_calibration_corrects_the_probabilities_and_leaves_the_gain(binary_run):
    results = results_of(binary_run)
    answers = predictor_of(results, "balanced").answers
    assert calibration_error(answers.claimed, answers.happened) < calibration_error(answers.score, answers.happened) / 2
    erm, balanced = (
        audit.measures(results, name).query("measure == 'sensitivity'")["value"].min() for name in ("erm", "balanced")
    )
    assert balanced > erm + 0.15


def test_an_old_smoker_is_at_more_risk_and_age_is_why(binary_run):
    results = results_of(binary_run)
    bedside, model = bedside_of(results), predictor_of(results, "balanced")
    patient = bedside.typical | {"age": 85.0, "pressure": 151.0, "smoker": "yes"}
    opinion, risks = bedside.opinion(model, patient), bedside.along_age(model, patient)["ill"]
    assert opinion.decision == 1 and opinion.moved["age"] > 0 and risks.iloc[-1] > risks.iloc[0]
    assert not bedside.warnings(patient) and "age was 20 to 89" in bedside.warnings(patient | {"age": 5.0})[0]
    assert "combination" in bedside.warnings(patient | {"age": 21.0})[0]


def test_only_patients_who_share_the_deciding_facts_count_as_similar(diagnosis_run):
    results = results_of(diagnosis_run)
    held_out = results.material.frame.iloc[results.test_rows]
    symptom = held_out["first symptom"].value_counts().index[0]
    patient = {"first symptom": symptom}
    similar = bedside_of(results).opinion(predictor_of(results, "erm"), patient).similar
    row_mask = (held_out["first symptom"] == symptom).to_numpy()
    assert similar.row_count == row_mask.sum()
    assert similar.accuracy[0] == pytest.approx((results.chosen["erm"].decisions[0] == results.truth)[row_mask].mean())


def test_a_rare_value_is_flagged_and_has_too_few_similar_patients(tmp_path):
    patients(300).assign(ward=["Rare"] * 6 + ["Common"] * 294).to_csv(tmp_path / "t.csv", index=False)
    results = results_of(
        trained(
            data={"source": str(tmp_path / "t.csv"), "target": "outcome"},
            training={"objectives": [], "seeds": 1, "epochs": 5, "references": False},
        )
    )
    bedside = bedside_of(results)
    patient = bedside.typical | {"ward": "Rare"}
    assert "patients with “Rare” as ward" in bedside.warnings(patient)[0]
    assert bedside.opinion(predictor_of(results, "erm"), patient).similar.accuracy is None


def test_a_diagnosis_comes_with_its_code_and_severity(diagnosis_run):
    results = results_of(diagnosis_run)
    patient = {"age": 30.0, "sex": "Women", "first symptom": "High-pitched breathing"}
    first = bedside_of(results).opinion(predictor_of(results, "erm"), patient).likeliest.iloc[0]
    assert first[["name", "code", "severity"]].tolist() == ["Laryngospasm", "J38.5", 1]


def test_the_downloaded_model_can_be_run_from_its_description(diagnosis_run, tmp_path):
    (tmp_path / "m").write_bytes(predictor_of(results_of(diagnosis_run), "erm").export())
    with safe_open(tmp_path / "m", "numpy") as model:
        about = json.loads(model.metadata()["dro"])
        sex, symptom = about["encodings"][0]["values"]
        values = np.zeros((1, model.get_tensor("fold_0.weight_0").shape[1]))
        values[0, [1, 1 + len(sex["values"]) + symptom["values"].index("Itchy eyes")]] = 1
        for depth in range(3):
            values = (values.clip(0) @ model.get_tensor(f"fold_0.weight_{depth}")) + model.get_tensor(
                f"fold_0.bias_{depth}"
            )
    assert about["classes"][values.mean(0).argmax()] == "Allergic sinusitis"


def test_a_new_file_that_does_not_show_its_habits_is_read_with_the_training_files(tmp_path):
    frame = patients(300)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["age"], "D")
    costs = [f"1.{n:03},5" for n in range(300)]
    frame[["outcome"]].assign(cost=costs, seen=days.dt.strftime("%d/%m/%Y"), ward=["Rare ward"] + ["A"] * 299).to_csv(
        tmp_path / "t.csv", index=False
    )
    run = trained(
        data={"source": str(tmp_path / "t.csv"), "target": "outcome"},
        training={"objectives": [], "seeds": 1, "references": False},
    )
    doubtful, plain = (
        dro.predict(run.id, pd.DataFrame({"cost": [cost], "seen": [seen], "ward": "A"}))
        for cost, seen in (("1.250", "05/03/2020"), ("1250", "2020-03-05"))
    )
    pd.testing.assert_frame_equal(doubtful, plain)
    assert b"Rare ward" not in predictor_of(results_of(run), "erm").export()
