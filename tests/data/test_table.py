import numpy as np
import pandas as pd
import pytest

from dro.data import encoding
from dro.data.lists import list_column
from dro.data.outcomes import find_evident_outcome
from dro.data.overview import overview
from dro.data.table import truth_of
from dro.errors import UserError
from tests.helpers import patients

FRAME = patients(600)
ILL = FRAME["outcome"] == "ill"


@pytest.fixture
def load(load_frame):
    return lambda frame=FRAME, **keys: load_frame(frame, **keys)


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (1, 2), (False, True), (0, 1), ("well", "ill")])
def test_the_positive_class_is_the_same_however_it_is_spelled(load, no, yes):
    table = load(FRAME.assign(outcome=np.where(ILL, yes, no)))
    assert table.classes == (str(no), str(yes))
    assert (truth_of(table.frame, table.targets) == ILL).all()


def test_chosen_values_against_the_rest(load):
    table = load(target="site", positive=["East", "West"])
    assert table.classes == ("Anything else", "East or West")
    assert (truth_of(table.frame, table.targets) == FRAME["site"].isin(["East", "West"])).all()


def test_columns_that_are_no_use_or_give_the_outcome_away_are_left_out(load):
    rows = np.arange(len(FRAME))
    table = load(
        FRAME.assign(
            number=rows + 1_000,
            code=[f"P{row:05}" for row in rows],
            remark=[f"seen on ward {row} today" for row in rows],
            country="Wales",
            codes=np.where(ILL, "['I10', 'R99']", "['I10']"),
            copy=np.where(ILL, "B", "A"),
            died_on=(pd.Timestamp("2020-01-01") + pd.to_timedelta(rows, "D")).where(ILL),
            biopsy=FRAME["weight"].where(~ILL | (rows % 2 == 0)),
        )
    )
    reasons = {name: reason.split(":")[0].split(",")[0] for name, reason in table.left_out.items()}
    assert reasons == {
        "number": "an id",
        "code": "an id",
        "remark": "free text",
        "country": "the same in every row",
    } | dict.fromkeys(("codes", "copy", "died_on", "biopsy"), "gives the outcome away")
    assert table.features == tuple(FRAME.columns[:-1])


def test_the_patient_id_is_never_an_input(load):
    assert load(FRAME.assign(pid=FRAME.index // 3), features=["age", "pid"]).features == ("age",)


def test_filters_and_missing_outcomes_are_counted(load):
    table = load(
        FRAME.assign(outcome=FRAME["outcome"].mask(FRAME.index < 10)),
        column_labels={"age": "Age in years"},
        value_labels={"site": {"East": "Coast", "West": "Coast"}},
        filters=[{"column": "site", "values": ["Coast"]}, {"column": "Age in years", "min": 40}],
    )
    kept = FRAME["site"].isin(["East", "West"]) & (FRAME["age"] >= 40) & (FRAME.index >= 10)
    assert table.frame.index.tolist() == FRAME.index[kept].tolist()
    assert sum(int(note.split(": ")[1].rstrip(".")) for note in table.notes) == (~kept).sum()


def test_the_task_follows_the_outcome(load):
    assert load(target="weight").classes == () and len(load(target="site").classes) == 4


@pytest.mark.parametrize(
    ("names", "expected"), [({}, "outcome"), ({"outcome": "zip"}, None), ({"smoker": "death"}, None)]
)
def test_the_outcome_is_evident_only_if_one_name_says_so(load, names, expected):
    assert find_evident_outcome(load().frame.rename(columns=names)) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "outcme"}, "no column 'outcme'. Choose from 'outcome'"),
        ({"features": ["age", "outcome"]}, "cannot also be an input"),
        ({"features": []}, "No column is an input"),
        ({"filters": [{"column": "age", "min": 200}]}, "No row is left"),
        ({"filters": [{"column": "outcome", "values": ["ill"]}]}, "two classes"),
        ({"target": "pressure", "task": "classification"}, "Too many classes"),
        ({"task": "regression"}, "does not hold numbers"),
    ],
)
def test_mistakes_are_named(load, keys, message):
    with pytest.raises(UserError, match=message):
        load(**keys)


def test_the_overview_gives_type_missing_share_and_distribution(load):
    line = overview(load(FRAME.assign(age=FRAME["age"].mask(FRAME.index < 60))).source).loc["age"]
    assert (line["type"], line["missing"], sum(line["distribution"]), line["values"]) == (
        "number",
        0.1,
        540,
        "20 to 89",
    )


def test_encoding_learns_from_training_rows_alone():
    frame = pd.DataFrame(
        {
            "dose": [1, 3, 1, 3, 1, 3, np.nan, 100],
            "ward": pd.Categorical(["A", "A", "A", "B", "B", "B", "rare", "unseen"]),
            "signs": list_column([["x"], ["x", "y"], ["x", "y"], ["y", "rare"], [], [], [], ["y", "new"]]),
        }
    )
    encoder = encoding.fit(frame[:7], tuple(frame.columns), clipped=True)
    # Dose and its missing flag; wards A, B and rare; signs x and y.
    assert encoder.inputs(frame).dense()[[1, 6, 7]].tolist() == [
        [1, 0, 1, 0, 0, 1, 1],
        [0, 1, 0, 0, 1, 0, 0],
        [1, 0, 0, 0, 0, 0, 1],
    ]
    assert encoder.outside(frame)["dose"].tolist() == encoder.unseen(frame)["ward"].tolist() == [False] * 7 + [True]
    assert encoding.fit(frame[:7], ("dose",)).inputs(frame).dense()[7, 0] == 98


def test_a_gross_outlier_does_not_distort_a_regressions_inputs():
    frame = patients()[["weight", "pressure"]]
    frame.loc[3, "weight"] = 8_500
    inputs = encoding.fit(frame, ("weight",), ("pressure",), clipped=True).inputs(frame).dense()
    assert np.delete(inputs, 3).std() == pytest.approx(1, abs=0.01)
    assert inputs[3, 0] < 10
