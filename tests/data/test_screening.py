"""Patient ids, copies, row ids and leaks are found from the data, and honest inputs stay."""

import numpy as np
import pandas as pd
import pytest

from dro.data.leaks import LEAK_REASON
from dro.data.table import load_table
from dro.experiment import Data
from dro.files import downloads
from dro.groups.splits import Role
from dro.groups.study import study_of
from tests.helpers import experiment, patients

FRAME = patients(1_200)
IS_ILL = (FRAME["outcome"] == "ill").to_numpy()
RANDOM = np.random.default_rng(0)
UNIFORM = RANDOM.random(len(FRAME))


def generate_visits(id_name, patient_count=300, visit_count=4):
    """Return shuffled visits whose sex and outcome are constant within a patient."""
    random, people = np.random.default_rng(0), patients(patient_count)[["sex", "outcome"]]
    people[id_name] = random.choice(900_000, patient_count, replace=False) + 100_000
    visits = people.loc[people.index.repeat(visit_count)].sample(frac=1, random_state=0)
    return visits.assign(pulse=random.normal(70, 9, len(visits)).round(1))


@pytest.mark.parametrize("name", ["patient_nbr", "NHS number", "uniquepid", "eid", "record_id", "V1"])
@pytest.mark.parametrize(("patient_count", "visit_count"), [(300, 4), (50, 60)])
def test_a_repeated_id_is_the_patient(load_frame, name, patient_count, visit_count):
    table = load_frame(generate_visits(name, patient_count, visit_count))
    assert table.patient == name
    assert table.features == ("sex", "pulse")


def test_the_patient_is_preferred_to_a_stay_and_a_hospital(load_frame):
    visits = generate_visits("person_id")
    visits = visits.assign(
        hospital_id=visits["person_id"] % 25, stay_id=visits["person_id"] * 2 + (visits["pulse"] > 70)
    )
    assert load_frame(visits).patient == "person_id"


def test_an_empty_patient_key_overrides_the_guess(load_frame):
    assert load_frame(generate_visits("patient_id"), patient="").patient is None


@pytest.mark.parametrize(
    "columns",
    [
        {"patient age": FRAME["age"], "age band": FRAME["age"] // 10, "birth year": 2020 - FRAME["age"]},
        {"clinic": FRAME.index % 80, "country": np.array(list("ABCDE"))[FRAME.index % 80 % 5]},
        {"bp": [f"{100 + index % 71}/{60 + index % 7}" for index in FRAME.index]},
    ],
)
def test_a_repeated_measurement_or_place_is_no_patient(load_frame, columns):
    assert load_frame(FRAME.assign(**columns)).patient is None


def test_copies_stay_on_one_side_of_every_split(tmp_path):
    pd.concat([FRAME[:300]] * 2).to_csv(tmp_path / "table.csv", index=False)
    study = study_of(experiment(data={"source": str(tmp_path / "table.csv"), "target": "outcome"}))
    assert (study.roles[:, :300] == study.roles[:, 300:]).all()
    assert (study.roles == Role.TEST).sum() == 600
    assert any("beyond chance: 300" in note for note in study.notes)


def test_rows_that_are_equal_by_chance_are_no_copies(load_frame):
    table = load_frame(FRAME[["age", "sex", "smoker", "outcome"]])
    assert table.frame.duplicated().sum() > 500
    assert table.patient_indices is None


def test_copies_link_their_patients(load_frame):
    frame = pd.concat([FRAME[:300], FRAME[:1]]).assign(patient_id=[*np.arange(300) // 2, 999])
    indices = load_frame(frame).patient_indices
    assert indices[0] == indices[1] == indices[300] != indices[2]


DATES = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME.index, "D"))
LEAKS = {
    "date with a stray value": DATES.where((IS_ILL & (UNIFORM < 0.9)) | (FRAME.index == np.argmin(IS_ILL))),
    "confirmatory test": np.where(IS_ILL & (UNIFORM < 0.5), "positive", "negative"),
    "destination": np.where(IS_ILL & (UNIFORM < 0.8), "Morgue", RANDOM.choice(["Home", "Rehab"], len(FRAME))),
    "blank in cases": FRAME["weight"].mask(IS_ILL & (UNIFORM < 0.5)),
    "followup_days": np.where(IS_ILL | (UNIFORM < 0.2), RANDOM.integers(1, 365, len(FRAME)), 365),
    "death": (IS_ILL | (UNIFORM < 0.6)).astype(int),
    "copy": np.where(IS_ILL, "B", "A"),
    "codes": np.where(IS_ILL, "['I10', 'R99']", "['I10']"),
}
HONEST_INPUTS = {
    "lactate": FRAME["weight"].mask(~IS_ILL & (UNIFORM < 0.4)),
    "strong marker": (IS_ILL * 2 + RANDOM.normal(size=len(FRAME))).round(2),
    "body mass index": RANDOM.normal(27, 4, len(FRAME)).round(1),
    "Charlson Index": RANDOM.integers(0, 15, len(FRAME)),
    "COVID": RANDOM.integers(0, 40, len(FRAME)),
    "discharge_disposition_id": RANDOM.integers(1, 27, len(FRAME)),
    "time in hospital": RANDOM.integers(1, 15, len(FRAME)) + IS_ILL,
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_excluded(load_frame, name):
    table = load_frame(FRAME.assign(**{name: LEAKS[name]}))
    assert list(table.excluded) == [name]
    assert table.excluded[name].startswith(LEAK_REASON)


@pytest.mark.parametrize("name", HONEST_INPUTS)
def test_an_honest_input_stays(load_frame, name):
    assert load_frame(FRAME.assign(**{name: HONEST_INPUTS[name]})).excluded == {}


def test_a_time_that_equals_a_leak_is_excluded(load_frame):
    days = RANDOM.integers(1, 300, len(FRAME))
    assert list(
        load_frame(FRAME.assign(a=np.where(IS_ILL, days, np.nan), b=np.where(IS_ILL, days, days + 250))).excluded
    ) == ["a", "b"]


@pytest.mark.parametrize(
    "transform", [np.log, lambda values: pd.qcut(values, 10, labels=False), lambda values: (values > 140).map(str)]
)
def test_a_function_of_a_regressions_outcome_is_excluded(load_frame, transform):
    assert list(load_frame(FRAME.assign(derived=transform(FRAME["pressure"])), target="pressure").excluded) == [
        "derived"
    ]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", np.cumsum(RANDOM.integers(1, 50, len(FRAME)))),
        ("case number", RANDOM.permutation(50_000)[: len(FRAME)]),
        ("x", RANDOM.permutation(len(FRAME))),
        ("x", [f"P{index:05}" for index in FRAME.index]),
    ],
)
def test_a_row_id_is_excluded(load_frame, name, values):
    assert "an id" in load_frame(FRAME.assign(**{name: values})).excluded[name]


@pytest.mark.parametrize("keys", [{"types": {"x": "number"}}, {"include": ["x"]}, {"features": ["x"]}])
def test_a_declared_type_or_input_wins(load_frame, keys):
    assert "x" in load_frame(FRAME.assign(x=FRAME.index), **keys).features


@pytest.mark.parametrize(
    ("name", "path", "target", "excluded", "inputs"),
    [
        ("support2", "support2/support2.csv", "hospdead", "death d.time sno", "age dzgroup scoma hday meanbp adls"),
        ("stroke", "stroke/IST_corrected.csv", "OCCODE", "FDEAD FDENNIS FRECOVER DIED TD DEAD3", "RDELAY RCONSC STYPE"),
        ("readmission", "readmission/dataset_diabetes.zip", "readmitted", "patient_nbr", "admission_source_id diag_1"),
    ],
)
def test_raw_published_files(downloaded, name, path, target, excluded, inputs):
    downloaded(name)
    table = load_table(Data(source=str(downloads() / path), target=target))
    assert set(excluded.split()) <= set(table.excluded)
    assert set(inputs.split()) <= set(table.features)


def test_the_files_order_makes_no_column_a_band_of_the_outcome(load_frame):
    frame = FRAME.assign(score=FRAME.index % 3 / 2).sort_values("smoker")
    assert load_frame(frame, target="score").excluded == {}


def test_a_few_blanks_among_cases_are_no_leak(load_frame):
    is_blank = IS_ILL & (IS_ILL.cumsum() <= 12)
    assert load_frame(FRAME.assign(smoker=FRAME["smoker"].mask(is_blank))).excluded == {}


def test_a_category_that_nearly_splits_a_regressions_outcome_stays(load_frame):
    assert load_frame(FRAME, target="weight").excluded == {}
