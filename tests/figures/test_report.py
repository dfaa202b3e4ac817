import csv
import io
import re

import pandas as pd

from dro.figures.groups import MOST_GROUPS, scores_by_group
from dro.figures.report import PURPOSE, report
from dro.figures.text import safe_csv, tick
from dro.runs.views.comparisons import compare
from dro.runs.views.results import results_of
from tests.helpers import patients, trained


def test_the_report_is_whole_and_holds_no_row_no_small_group_and_no_markup(tmp_path):
    frame = patients().replace("East", "<script>alert(1)</script>").assign(patient=[f"P-{n // 2}" for n in range(900)])
    frame.loc[:7, "site"] = "Tiny clinic"
    frame.to_csv(tmp_path / "t.csv", index=False)
    run = trained(
        data={
            "source": str(tmp_path / "t.csv"),
            "target": "outcome",
            "filters": [{"column": "patient", "values": frame["patient"].tolist()}],
        },
        groups={"by": ["site"]},
        training={"objectives": ["balanced"], "seeds": 2, "epochs": 5, "references": False},
    )
    html = report(results_of(run))
    assert re.findall("<h2>(.*)</h2>", html) == [
        "Intended use",
        "Verdict",
        "Data and counts",
        "Method",
        "Results by group",
        "Limits",
        "Experiment file",
    ]
    assert html.count(PURPOSE) == 1 and "&lt;script&gt;alert" in html and "under 10 test rows: 1" in html
    assert "n=892" in html and "n=900" not in html
    assert not re.search(f"Tiny clinic|P-[0-9]|<script|src=|href=|{re.escape(tmp_path.name)}", html)


def test_a_regression_has_a_report_too(regression_run):
    assert "The score is MSE" in report(results_of(regression_run))


def test_a_spreadsheet_finds_no_formula_and_numbers_stay_numbers():
    table = pd.DataFrame({"=head": ["=1+1", " @x", "-1+cmd", "-3", "a;=b"], "n": [-1.5] * 5})
    found = list(csv.reader(io.StringIO(safe_csv(table).decode())))
    assert [row[0] for row in found] == ["'=head", "'=1+1", "' @x", "'-1+cmd", "-3", "a;=b"] and found[1][1] == "-1.5"


def test_every_kind_of_column_survives_in_a_csv():
    columns = {
        "words": pd.Categorical(["=a", None]),
        "blank": pd.Series([None, None], dtype="str"),
        "mixed": pd.Series([7, 'é "b"\nc'], dtype=object),
        "day": pd.to_datetime(["2020-03-01", None]),
        "share": pd.Series([0.1, None], dtype="float32"),
    }
    assert list(csv.reader(io.StringIO(safe_csv(pd.DataFrame(columns)).decode()))) == [
        list(columns),
        ["'=a", "", "7", "2020-03-01", "0.1"],
        ["", "", 'é "b"\nc', "", ""],
    ]


def test_long_names_with_a_common_start_stay_apart_in_a_plot():
    assert tick("The Royal Infirmary " * 5 + "east") != tick("The Royal Infirmary " * 5 + "west")
    assert tick("<a href='x'>") == "&lt;a href='x'&gt;"


def test_a_plot_of_hundreds_of_groups_shows_the_weakest(binary_run):
    groups = compare(results_of(binary_run), ("site", "age", "smoker", "weight", "sex")).groups
    figure = scores_by_group(groups, "accuracy")
    assert groups["place"].nunique() > 100 and len(figure.layout.yaxis.ticktext) == MOST_GROUPS
    assert min(figure.data[0].x) == groups.query("name == 'erm'")["value"].min()
