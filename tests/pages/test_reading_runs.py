import re

import pytest

from dro.figures.report import PURPOSE
from dro.objectives.catalogue import OBJECTIVES
from dro.ui.clinic.story import STEPS
from dro.ui.runs import listed
from tests.helpers import patients, trained


@pytest.fixture(params=["binary_run", "diagnosis_run", "graph_run", "regression_run"])
def run(request):
    return request.getfixturevalue(request.param)


def test_every_tab_of_results(dashboard, run):
    dashboard.open("results", run=run)
    assert run.summary["verdict"].replace("'", "&#x27;") in dashboard.text and dashboard.plots == 1
    assert all(name in dashboard.text for name in run.summary["results"][0]["groups"])
    expected = {
        "Sweep": "not to choose by",
        "Alpha and eps": "get weight",
        "Curves": "best checkpoint",
        "Report and model": "prints well",
        "Details": "steps in",
        "Groups": "Worst group",
        "Label noise": "Wrong training labels",
        "Weights and graph": "earned weights"
        if "group_dro" in run.record.experiment.training.objectives
        else "Train Group DRO",
        "Compare runs": "Worst group" if len(listed()) > 1 else "no other run",
    }
    for title in [tab.label for tab in dashboard.app.tabs]:
        text = dashboard.tab("results tabs", title).text
        assert expected[title] in text + "".join(plot.proto.spec for plot in dashboard.app.get("plotly_chart"))
        assert not dashboard.app.error


def test_every_step_and_tab_of_the_clinic(dashboard, run):
    dashboard.open("clinic", run=run)
    if not run.record.classes:
        assert "predicts a number" in dashboard.text
        return
    for step, shown in zip(
        STEPS, ("These are the", "it recognises", "the robust model recognises", "Robust model says"), strict=True
    ):
        dashboard.tab(f"step {run.id}", step)
        story = "".join(element.proto.body for element in dashboard.app.get("html"))
        assert shown in story and dashboard.text.count(PURPOSE) == 1
        assert not re.search("|".join(["alpha", *(rf"\b{each.label}\b" for each in OBJECTIVES.values())]), story)
    for title, shown in (
        ("Measures by group", "Calibration error"),
        ("Who else does it fail?", "weak spots"),
        ("Report and model", "Score a new"),
    ):
        assert shown in dashboard.tab("clinic tabs", title).text and not dashboard.app.error


def test_clinical_figures_are_curves_or_counts(dashboard, binary_run):
    assert dashboard.open("clinic", run=binary_run).tab("clinic tabs", "Measures by group").plots == 3
    assert dashboard.set("button_group", "Figures", "Answers against the truth").plots == 2
    assert "answers against the truth" in dashboard.text


def test_a_sweep_of_alpha_and_eps_has_heat_maps(dashboard, diagnosis_run):
    assert dashboard.open("results", run=diagnosis_run).tab("results tabs", "Sweep").plots == 4
    assert "corrupted labels" in dashboard.tab("results tabs", "Alpha and eps").text


def test_regrouping_and_another_score(dashboard, binary_run):
    dashboard.open("results", run=binary_run).set("multiselect", "Regroup by", ["site"]).set(
        "selectbox", "Score", "auroc"
    )
    assert "chosen after training" in dashboard.text and "North" in dashboard.text


def test_results_say_when_the_choices_have_moved_on_until_the_run_is_cloned(dashboard, binary_run, graph_run):
    assert "another data set is chosen" in dashboard.open("results", run=binary_run).text
    assert "no longer match" not in dashboard.press("Clone").go("results").text
    dashboard.tab("results tabs", "Compare runs").widget("selectbox", "Compare with").set_value(graph_run.id)
    assert "dg-generated" in dashboard.tab("results tabs", "Compare runs").text


@pytest.mark.parametrize("colouring", ["Learned weight", "Test score"])
def test_the_graph_is_coloured_from_the_run(dashboard, graph_run, colouring):
    dashboard.open("graph", graph_run.record.experiment, graph_run).set("selectbox", "Colour", colouring)
    assert "Graph DRO, in the run" in dashboard.text and f"{colouring}: " in dashboard.text


def test_a_run_can_be_named_and_a_damaged_one_deleted(dashboard):
    run = trained(preset="dg-generated", training={"objectives": [], "seeds": 1, "epochs": 1, "references": False})
    dashboard.open("results", run=run).set("text_input", "Name", "Tuesday")
    assert run.name == "Tuesday"
    (run.folder / "run.json").write_text("{")
    assert "run.json is damaged" in dashboard.go("results").text
    dashboard.set("checkbox", "I want to delete this run", True).press("Delete for good")
    assert not run.folder.exists()


def test_the_papers_page_has_the_published_figures_before_anything_runs(dashboard, downloaded):
    for name in ("ddxplus", "dg15", "dg60", "tpt48"):
        downloaded(name)
    dashboard.open("papers")
    assert "405 models" in dashboard.app.button[0].label
    assert dashboard.tab("paper tabs", "Graph: Figure 1").plots == 2
    for number, figure in ((1, "67.56"), (2, "0.889"), (3, "66.44")):
        assert figure in dashboard.tab("paper tabs", f"Graph: Table {number}").text


def test_the_story_warns_of_a_collapse(dashboard, patients_file):
    run = trained(
        data={"source": str(patients_file), "target": "outcome"},
        split={"folds": 1},
        training={"objectives": ["cvar"], "alpha": [0.1], "seeds": 2, "epochs": 30, "references": False},
    )
    assert "collapsed" in dashboard.open("results", run=run).text
    assert "collapsed" in dashboard.go("clinic").tab(f"step {run.id}", STEPS[2]).text


def test_the_story_counts_patients_apart_from_rows(dashboard, tmp_path):
    patients(300).assign(patient_id=[index // 3 for index in range(300)]).to_csv(tmp_path / "table.csv", index=False)
    run = trained(
        data={"source": str(tmp_path / "table.csv"), "target": "outcome"},
        training={"objectives": [], "seeds": 1, "epochs": 1, "references": False},
    )
    assert "300 records of 100 patients" in dashboard.open("clinic", run=run).text
