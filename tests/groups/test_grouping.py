import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dro.errors import UserError
from dro.experiment import Split, preset
from dro.groups.clusters import by_clusters, silhouettes
from dro.groups.edits import apply_edit
from dro.groups.grouping import Grouping, by_columns
from dro.groups.profiles import profiles
from dro.groups.splits import Role, assign_roles
from dro.groups.study import study_of
from tests.helpers import experiment, patients


def categories(**columns):
    return pd.DataFrame(columns).astype("category")


def test_a_blank_cell_makes_a_missing_group():
    frame = categories(site=["A", None, "B", None], outcome=["no", "yes", "no", "no"])
    grouping = by_columns(frame, ("site",))
    assert dict(zip(grouping.names, grouping.sizes, strict=True)) == {"A": 1, "B": 1, "(missing)": 2}
    assert profiles(frame, ("site",), "outcome", grouping).iloc[2, 1:4].tolist() == [2, "50% outcome: yes", 1.0]


@pytest.mark.parametrize("joint", ["-", ", "])
def test_values_that_join_to_the_same_words_stay_apart(joint):
    frame = categories(left=[f"alpha{joint}beta", "alpha"], right=["gamma", f"beta{joint}gamma"])
    assert len(set(by_columns(frame, ("left", "right")).names)) == 2


def test_age_is_cut_into_bands_with_readable_names():
    frame = pd.DataFrame({"age": np.arange(100.0), "sex": pd.Categorical(["Men", "Women"] * 50)})
    assert by_columns(frame, ("age",)).names == ("under 25", "25 to 49", "50 to 74", "75 and over")
    grouping = by_columns(frame, ("sex", "age"), {"age": (58,)})
    assert [grouping.names[grouping.ids[age]] for age in (57, 58, 59)] == [
        "Women, under 58",
        "Men, 58 and over",
        "Women, 58 and over",
    ]


def test_rare_hospitals_are_pooled_on_request_and_too_many_are_refused():
    frame = categories(hospital=[f"H{n}" for n in range(466)] + ["H0"] * 99)
    assert len(by_columns(frame, ("hospital",)).names) == 466
    pooled = by_columns(frame, ("hospital",), pool_below=10)
    assert pooled.names == ("H0", "(rare groups)") and pooled.sizes.tolist() == [100, 465]
    with pytest.raises(UserError, match="Too many groups"):
        by_columns(categories(hospital=list(map(str, range(1_001)))), ("hospital",))


def test_eight_clusters_of_two_binary_columns_are_four():
    grouping = by_clusters(patients()[["sex", "smoker"]].astype("category"), ("sex", "smoker"), 8, scaled=True)
    assert len(grouping.names) == 4 and "only 4" in grouping.notes[0] and "Women, smoker: yes" in grouping.names


def test_the_same_clustering_twice_has_the_same_names_in_the_same_places():
    frame = patients()
    first, second = (by_clusters(frame, ("pressure", "weight"), 5, scaled=True) for _ in range(2))
    assert first.names == second.names and (first.ids == second.ids).all()


def test_scaling_decides_which_input_matters_and_the_silhouette_finds_k():
    random, blob = np.random.default_rng(0), np.arange(600) % 3
    frame = pd.DataFrame(
        {"wide": random.uniform(0, 1e3, 600), "a": blob + random.normal(0, 0.02, 600), "b": blob % 2 * 1.0}
    )
    agreement = [
        pd.crosstab(blob, by_clusters(frame, ("wide", "a", "b"), 3, scaled=s).ids).max().sum() for s in (True, False)
    ]
    assert agreement[0] == 600 and agreement[1] < 300
    assert silhouettes(frame, ("a", "b"), scaled=True).idxmax() == 3


@given(st.integers(30, 200), st.integers(1, 5), st.integers(0, 9))
def test_no_patient_is_on_two_sides_of_a_split(rows, folds, seed):
    random = np.random.default_rng(seed)
    people, grouping = random.permutation(rows) // 2, Grouping(random.integers(0, 3, rows), ("a", "b", "c"))
    roles = assign_roles(Split(folds=folds, seed=seed), grouping, random.integers(0, 2, rows), people)
    assert all(pd.Series(fold).groupby(people).nunique().max() == 1 for fold in roles)
    assert folds == 1 or ((roles == Role.TEST).sum(0) == 1).all()


def test_a_patient_in_a_held_out_group_trains_nowhere():
    grouping, people = Grouping(np.arange(100) % 2, ("a", "b")), np.r_[0, 0, 1:99]
    assert assign_roles(Split(test_groups=("b",)), grouping, patients=people)[0, :2].tolist() == [
        Role.UNUSED,
        Role.TEST,
    ]


def test_small_tables_get_stratified_folds_and_large_ones_one_split():
    labels = (np.arange(1_000) < 50).astype(int)
    roles = assign_roles(Split(), Grouping(np.zeros(1_000, int), ("a",)), labels)
    assert [labels[fold == Role.TEST].sum() for fold in roles] == [10] * 5
    assert len(assign_roles(Split(), Grouping(np.zeros(5_000, int), ("a",)))) == 1


def test_leaving_one_group_out_validates_on_the_others():
    grouping = Grouping(np.arange(90) % 3, ("a", "b", "c"))
    for group, fold in enumerate(assign_roles(Split(leave_one_group_out=True), grouping)):
        assert ((fold == Role.TEST) == (grouping.ids == group)).all()


def test_a_rare_outcome_is_scored_by_balanced_accuracy_unless_the_groups_hold_it(tmp_path):
    frame = patients()
    frame[(frame["age"] < 65)].to_csv(tmp_path / "t.csv", index=False)
    data = {"source": str(tmp_path / "t.csv"), "target": "outcome"}
    metrics = [study_of(experiment(data=data, groups={"by": by})).metric for by in (["sex"], ["sex", "outcome"])]
    assert metrics == ["balanced_accuracy", "accuracy"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"groups": {"by": ["sexx"]}}, "no column 'sexx'"),
        ({"groups": {"clusters": 3, "cluster_on": ["diagnosis"]}}, "never from the outcome"),
        ({"groups": {"by": ["sex"]}, "split": {"test_groups": ["Men", "Women"]}}, "Every group is held out"),
        ({"groups": {"by": ["sex"]}, "split": {"test_groups": ["Man"]}}, "no group 'Man'"),
        (
            {"groups": {"by": ["sex"]}, "split": {"test_groups": ["Men"]}, "training": {"objectives": ["rex"]}},
            "REx.*only one",
        ),
        ({"groups": {"by": ["diagnosis"]}, "data": {"label_noise": 0.1}}, "would reveal the labels"),
        ({"groups": {"by": ["diagnosis"]}, "training": {"metric": "balanced_accuracy"}}, "holds one outcome"),
        ({"training": {"metric": "auroc"}}, "'auroc' does not suit"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(UserError, match=message):
        study_of(experiment(preset="ddxplus-simulated", **keys)).check()


def test_a_new_label_is_followed_everywhere():
    before = preset("nhefs").experiment.changed(groups={"by": ["sex"]}, split={"test_groups": ["Men"]})
    renamed = apply_edit(before, data={"column_labels": {"sex": "Gender"}}).experiment
    study = study_of(apply_edit(renamed, data={"value_labels": {"sex": {"Men": "Male"}}}).experiment)
    assert "Gender" in study.table.features and study.grouping.names == ("Male", "Women")
    assert (study.roles == Role.TEST).sum() == (study_of(before).roles == Role.TEST).sum() == 799
