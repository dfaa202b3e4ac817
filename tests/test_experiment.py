import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dro.errors import UserError
from dro.experiment import Experiment, preset, presets
from dro.runs.api import load_experiment
from tests.helpers import experiment


@pytest.mark.parametrize("name", presets())
def test_a_preset_survives_its_file(name):
    assert Experiment.from_toml(preset(name).experiment.to_toml().encode()) == preset(name).experiment


def test_keys_override_a_preset_and_baselines_are_added():
    changed = experiment(preset="ddxplus-age", training={"objectives": ["rex"], "rex_weight": 3})
    assert [setting.label for setting in changed.training.settings] == ["ERM", "Balanced", "REx (rex_weight 3)"]
    assert set(changed.differences(preset("ddxplus-age").experiment)) == {"training.objectives", "training.rex_weight"}


def test_new_groups_drop_the_held_out_ones():
    assert experiment(preset="ddxplus-age", groups={"clusters": 3}).split.test_groups == ()
    assert [len(experiment(preset="ddxplus-age", split={"folds": n}).split.test_groups) for n in (1, 5)] == [6, 0]


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "e.toml").write_text('[data]\nsource = "rows.csv"\n[groups]\nedges = "links.csv"', encoding="utf-8-sig")
    found = load_experiment(tmp_path / "e.toml")
    assert (found.data.source, found.groups.edges) == (str(tmp_path / "rows.csv"), str(tmp_path / "links.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training.alpha = [0]", "alpha must be above 0 and at most 1, not 0"),
        ("training.eps = nan", "eps"),
        ("training.alpah = 0.5", "no training key 'alpah'. Choose from 'alpha'"),
        ("training.objectives = ['dro']", "no objective 'dro'"),
        ("training.seeds = 0", "training.seeds cannot be 0"),
        (f"training.seeds = 100\ntraining.alpha = {[n / 99 for n in range(1, 99)]}", "Too many models"),
        ("groups.colour = 1", "no key 'groups.colour'"),
        ("data.upload = '../../etc'", "data.upload"),
        ("[training", "not valid TOML"),
    ],
    ids=lambda text: text[:25],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(UserError, match=message):
        Experiment.from_toml(f"preset = 'outliers'\n{text}".encode())


KEYS = [
    "preset",
    "self",
    "data",
    *(
        f"{section}.{key}"
        for section, field in Experiment.model_fields.items()
        for key in field.annotation.model_fields
    ),
    "training.alpha",
]
VALUES = [
    "0",
    "-1",
    "3",
    "0.5",
    "inf",
    "1e99",
    "true",
    "''",
    "'nhefs'",
    "[]",
    "[[]]",
    "['a', 1]",
    "[0.5]",
    "{}",
    "{a = [1]}",
    "[{column = 1}]",
    "2024-01-01",
]


@settings(max_examples=400)
@given(
    st.sampled_from(["preset = 'heart'", "data.source = 'x'", ""]),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2),
)
def test_any_file_gives_an_experiment_or_a_message(start, keys):
    try:
        found = Experiment.from_toml("\n".join([start, *(f"{key} = {value}" for key, value in keys.items())]).encode())
    except UserError as error:
        assert len(str(error)) > 15
    else:
        assert Experiment.from_toml(found.to_toml().encode()) == found
