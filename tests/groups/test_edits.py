"""An edit changes what it names and nothing else, or says what else it changed."""

import numpy as np
import pandas as pd
import pytest

from dro.data import uploads
from dro.errors import UserError
from dro.experiment import Experiment
from dro.groups.edits import apply_edit, pin_guesses, replace_file
from dro.groups.splits import Role
from dro.groups.study import study_of
from tests.helpers import experiment, patients

FRAME = patients(600)


@pytest.fixture
def build_experiment(tmp_path):
    def build(frame=FRAME, data=None, **sections):
        frame.to_csv(tmp_path / "table.csv", index=False)
        keys = {"source": str(tmp_path / "table.csv"), "target": "outcome"} | (data or {})
        return pin_guesses(experiment(data=keys, **sections))

    return build


def edit_data(before, **keys):
    return apply_edit(before, data=keys).experiment


def list_test_rows(experiment):
    study = study_of(experiment)
    return list(study.table.frame.index[(study.roles == Role.TEST).all(0)])


def test_guesses_are_stored_and_survive_the_experiment_file(build_experiment):
    frame = FRAME.assign(mrn=FRAME.index // 2, copy=FRAME["outcome"], age=FRAME["age"].mask(FRAME.index < 9, 999))
    data = Experiment.from_toml(build_experiment(frame).to_toml().encode()).data
    assert (data.patient, data.positive, data.missing, list(data.exclude)) == (
        "mrn",
        ("ill",),
        {"age": ("999",)},
        ["copy"],
    )


def test_relabelling_the_outcome_keeps_the_positive_class(build_experiment):
    after = edit_data(build_experiment(), value_labels={"outcome": {"well": "yes", "ill": "no"}})
    assert study_of(after).table.classes == ("yes", "no")


def test_a_filter_keeps_the_positive_class(build_experiment):
    before = build_experiment(FRAME.assign(outcome=np.where(FRAME["age"] + FRAME.index % 30 > 85, "b", "a")))
    after = study_of(edit_data(before, filters=[{"column": "age", "min": 60}])).table
    assert (after.frame["outcome"] == "b").mean() > 0.5
    assert after.classes == study_of(before).table.classes == ("a", "b")


def test_a_filter_keeps_its_rows_through_a_merge_and_its_reversal(build_experiment):
    before = build_experiment(data={"filters": [{"column": "site", "values": ["West"]}]})
    merged = edit_data(before, value_labels={"site": {"East": "West"}})
    for after in (merged, edit_data(merged, value_labels={"site": {}})):
        assert list(study_of(after).table.frame.index) == list(FRAME.index[FRAME["site"] == "West"])


@pytest.mark.parametrize(
    "keys", [{"column_labels": {"smoker": "Smokes"}}, {"value_labels": {"smoker": {"yes": "no", "no": "yes"}}}]
)
def test_held_out_groups_follow_a_new_label(build_experiment, keys):
    before = build_experiment(groups={"by": ["site", "smoker"]}, split={"test_groups": ["East, smoker: yes"]})
    edit = apply_edit(before, data=keys)
    assert edit.messages == ()
    assert list_test_rows(edit.experiment) == list_test_rows(before) != []


def test_edges_follow_a_new_label(build_experiment):
    before = build_experiment(groups={"by": ["site"], "edges": [["East", "West"]]})
    assert edit_data(before, value_labels={"site": {"East": "Coast"}}).groups.edges == (("Coast", "West"),)


def test_merging_a_held_out_group_with_a_training_group_is_refused(build_experiment):
    before = build_experiment(groups={"by": ["site"]}, split={"test_groups": ["East"]})
    with pytest.raises(UserError, match="merge a held-out group"):
        edit_data(before, value_labels={"site": {"East": "West"}})


@pytest.mark.parametrize(
    ("edges", "expected", "message_count"),
    [([40, 70], ("70 and over",), 0), ([65], ("65 and over",), 1), ([25], (), 1)],
)
def test_new_bands_keep_the_held_out_rows_or_say_so(build_experiment, edges, expected, message_count):
    before = build_experiment(groups={"by": ["age"], "bands": {"age": [70]}}, split={"test_groups": ["70 and over"]})
    edit = apply_edit(before, groups={"bands": {"age": edges}})
    assert (edit.experiment.split.test_groups, len(edit.messages)) == (expected, message_count)


@pytest.mark.parametrize(
    "keys", [{"exclude": {"weight": "not chosen"}}, {"features": ["age", "sex", "site", "smoker", "pressure"]}]
)
def test_another_outcome_keeps_the_users_exclusions_and_screens_again(build_experiment, keys):
    before = build_experiment(FRAME.assign(copy=FRAME["outcome"]), keys)
    excluded = study_of(edit_data(before, target=["smoker"])).table.excluded
    assert list(excluded) == ["weight"]


def test_a_corrected_workbook_keeps_its_sheet_and_is_screened_again(tmp_path):
    def write_workbook(directory, extra_column, other_row_count):
        (tmp_path / directory).mkdir()
        with pd.ExcelWriter(path := tmp_path / directory / "ward.xlsx") as writer:
            FRAME.assign(extra=extra_column).to_excel(writer, sheet_name="rows", index=False)
            patients(other_row_count).to_excel(writer, sheet_name="other", index=False)
        return uploads.keep("ward.xlsx", path.read_bytes())

    first, second = write_workbook("a", FRAME["site"], 10), write_workbook("b", FRAME["outcome"], 900)
    keys = {"source": "ward.xlsx", "upload": first, "target": "outcome", "features": ["age", "extra"]}
    edit = replace_file(pin_guesses(experiment(data=keys)), {"source": "ward.xlsx", "upload": second})
    table = study_of(edit.experiment).table
    assert (len(table.frame), table.features) == (600, ("age",))
    assert "the sheet 'rows'" in edit.messages[0]


def test_numbered_sites_are_one_group_each(build_experiment):
    study = study_of(build_experiment(FRAME.assign(x=FRAME.index % 16 + 1), groups={"by": ["x"]}))
    assert len(study.grouping.names) == 16


def test_a_cluster_of_blanks_is_named_for_them(build_experiment):
    frame = FRAME.assign(saturation=np.where(FRAME.index < 299, np.nan, 95 + FRAME.index % 11 / 4))
    study = study_of(build_experiment(frame, groups={"clusters": 3, "cluster_on": ["saturation"]}))
    assert study.grouping.names[study.grouping.ids[0]].casefold().endswith("no saturation recorded")


def test_a_cluster_named_for_a_banded_category_says_which_column(build_experiment):
    frame = FRAME.assign(cigarettes=["0 to 9", "10 to 19"] * 300)
    study = study_of(build_experiment(frame, groups={"clusters": 2, "cluster_on": ["cigarettes"]}))
    assert set(study.grouping.names) == {"Cigarettes: 0 to 9", "Cigarettes: 10 to 19"}
