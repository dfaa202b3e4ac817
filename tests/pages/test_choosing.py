import pytest

from dro.data import uploads
from dro.experiment import preset, presets
from dro.groups.study import study_of
from dro.runs.store import find_run
from tests.helpers import completed, experiment, patients


def of(name):
    return preset(name).experiment


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("start", "3 of 12 data sets are ready offline"),
        ("data", "20,000 of 20,000 rows"),
        ("domains", "Women, 61 and over"),
        ("graph", "Shortest paths through it"),
        ("train", "25 models"),
        ("results", "Nothing has been trained yet"),
        ("clinic", "Nothing has been trained yet"),
        ("papers", "72.60 ± 2.07"),
    ],
)
def test_every_page_works_first_offline_and_empty(dashboard, empty_home, page, shown):
    assert shown in dashboard.open(page).text and not dashboard.app.error


@pytest.mark.parametrize("name", presets())
def test_every_preset_draws_on_every_page(dashboard, downloaded, name):
    downloaded(of(name).data.source)
    dashboard.open("data", of(name))
    study = study_of(of(name))
    expected = {
        "domains": study.grouping.names[-1],
        "graph": "The prior is worth",
        "train": f"{len(of(name).training.settings) * of(name).training.seeds * len(study.roles)} models",
        "data": f"{len(study.table.frame):,} of",
    }
    for page, expected_text in expected.items():
        assert expected_text in dashboard.go(page).text and not dashboard.app.error
    assert dashboard.draft == of(name)


def test_a_data_set_that_is_not_here_offers_its_download_and_the_states_need_none(dashboard):
    assert "not on this machine yet" in dashboard.open("domains", of("tpt48-north-south")).text
    assert "Its betweenness is 196" in dashboard.go("graph").text
    assert "Held out" in dashboard.press("Move to test").text and "PA" in dashboard.draft.split.test_groups


def test_choices_survive_a_change_of_page_and_a_refresh(dashboard):
    dashboard.open("domains").set("slider", "Domains", 3).go("train").set("multiselect", "alpha", ["0.3", "0.7"])
    assert "3 groups" in dashboard.open("train").text and "45 models" in dashboard.text


def test_a_bad_value_is_named_and_changes_nothing(dashboard):
    assert "alpha must be above 0" in dashboard.open("train").set("multiselect", "alpha", ["0"]).text
    assert dashboard.draft == of("ddxplus-simulated")


def test_holding_out_every_group_is_explained_and_can_be_undone(dashboard):
    draft = of("ddxplus-simulated").changed(groups={"by": ["sex"]}, split={"test_groups": ["Men"]})
    assert (
        "Every group is held out"
        in dashboard.open("domains", draft).set("multiselect", "Held-out groups", ["Men", "Women"]).text
    )
    dashboard.set("multiselect", "Held-out groups", ["Women"]).go("train")
    assert dashboard.widget("checkbox", "Group DRO").disabled and "only one" in dashboard.text


def test_groups_that_include_the_outcome_are_explained(dashboard):
    assert "sensitivity" in dashboard.open("domains", of("nhefs")).text


def test_a_group_objective_brings_balanced_along(dashboard):
    dashboard.open("train").set("checkbox", "REx", True)
    assert dashboard.widget("checkbox", "Balanced").value and "rex_weight" in [
        each.label for each in dashboard.app.multiselect
    ]


def test_the_graph_page_explains_a_uniform_prior_and_lists_the_unreachable(dashboard):
    draft = of("dg-generated").changed(groups={"edges": [["0", "6"]]})
    assert "The prior is uniform because" in dashboard.open("graph", draft).text
    assert "Unreachable from training: 7, 8" in dashboard.text
    assert "Unreachable" not in dashboard.press("Discard my edges").text


def test_a_new_upload_without_the_chosen_columns_resets_them(dashboard):
    first, second = (
        uploads.keep("t.csv", frame.to_csv(index=False).encode())
        for frame in (patients(), patients().drop(columns="site"))
    )
    dashboard.open(
        "data", experiment(data={"source": "t.csv", "upload": first, "target": "smoker"}, groups={"by": ["site"]})
    )
    assert "were reset. There is no column 'site'" in dashboard.set("selectbox", "Data set", second).text
    assert dashboard.draft.groups.by == () and dashboard.draft.data.target == ("outcome",)


def test_the_data_page_stores_its_choices_in_the_experiment(dashboard):
    frame = patients().assign(record_id=[n // 2 for n in range(900)])
    draft = experiment(data={"source": "t.csv", "upload": uploads.keep("t.csv", frame.to_csv(index=False).encode())})
    dashboard.open("data", draft).set("selectbox", "Outcome", "site")
    dashboard.set("multiselect", "Positive values", ["East"])
    dashboard.tab("data tabs", "Filter rows").widget("number_input", "From").set_value(50)
    dashboard.tab("data tabs", "Filter rows").widget("button", "Add filter").click()
    assert f"{(frame['age'] >= 50).sum()} of 900 rows" in dashboard.tab("data tabs", "Filter rows").text
    data = dashboard.draft.data
    assert (data.patient, data.target, data.positive, data.filters[0].min) == ("record_id", ("site",), ("East",), 50)


def test_find_the_best_sweeps_every_objective_and_explains_its_choice(dashboard):
    draft = of("dg-generated").changed(training={"seeds": 2, "epochs": 2, "references": False})
    dashboard.open("train", draft).press("Find the best for me")
    run = completed(find_run(dashboard.app.session_state["run"]))
    assert len(run.record.experiment.training.objectives) == 11
    assert "Of 36 settings, validation rows chose" in dashboard.go("results").text


def upload_draft(frame, **keys):
    return experiment(
        data={"source": "t.csv", "upload": uploads.keep("t.csv", frame.to_csv(index=False).encode()), **keys}
    )


def test_an_outcome_that_is_not_evident_is_asked_for(dashboard):
    dashboard.open("data", upload_draft(patients().rename(columns={"outcome": "zip"})))
    assert "Which column is the outcome?" in dashboard.text
    assert dashboard.draft.data.target == ()


def test_a_guess_is_reversed_with_its_control_and_restored_with_undo(dashboard):
    dashboard.open("data", upload_draft(patients().assign(age=[999] * 9 + list(patients()["age"][9:]))))
    assert "'999' lies far from the other values, in 9 rows" in dashboard.text
    assert dashboard.set("selectbox", "Missing codes age", "A real value").draft.data.missing == {"age": ()}
    assert dashboard.press("Undo").draft.data.missing == {"age": ("999",)}


def test_each_data_set_keeps_its_own_draft(dashboard):
    draft = upload_draft(patients(seed=5))
    dashboard.open("data", draft).set("selectbox", "Outcome", "smoker").set("selectbox", "Data set", "nhefs")
    assert dashboard.set("selectbox", "Data set", draft.data.upload).draft.data.target == ("smoker",)


def test_an_older_tab_keeps_a_newer_tabs_edit(dashboard):
    older = dashboard.open("domains").app
    dashboard.open("train").set("multiselect", "alpha", ["0.3"])
    dashboard.app = older
    draft = dashboard.set("slider", "Domains", 3).draft
    assert (draft.training.values("alpha"), draft.groups.clusters) == ((0.3,), 3)


@pytest.mark.parametrize(
    ("text", "expected"), [("18.5; 25; 30", (18.5, 25, 30)), ("25, 30", (25, 30)), ("18,5; 25", None)]
)
def test_bands_have_one_list_syntax(dashboard, text, expected):
    dashboard.open("domains", of("ddxplus-simulated").changed(groups={"by": ["age"]}))
    assert dashboard.set("text_input", "Bands of age start at", text).draft.groups.bands.get("age") == expected
    assert ("must be a list of numbers" in dashboard.text) == (expected is None)


def test_the_users_edges_return_after_another_graph_source(dashboard):
    dashboard.open("graph", of("dg-generated").changed(groups={"edges": [["0", "6"]]}))
    dashboard.set("selectbox", "Graph", "Learned from inputs").set("selectbox", "Graph", "Your edges")
    assert dashboard.draft.groups.edges == (("0", "6"),)


def test_no_group_can_be_moved_while_each_is_left_out_in_turn(dashboard):
    draft = of("dg-generated").changed(split={"leave_one_group_out": True})
    assert dashboard.open("graph", draft).widget("button", "Move to test").disabled
