import io
import json
import sys

import pandas as pd
import pytest

import dro
from dro import cli
from tests.helpers import patients


@pytest.fixture
def command(monkeypatch, capsys):
    def called(*arguments):
        monkeypatch.setattr(sys, "argv", ["dro", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            cli.main()
        return leaving.value.code, *capsys.readouterr()

    return called


def test_run_prints_one_object_with_the_figures_of_the_browser_and_of_python(command, graph_run, tmp_path):
    (tmp_path / "e.toml").write_text(graph_run.record.experiment.to_toml(), encoding="utf-8")
    code, output, errors = command("run", tmp_path / "e.toml", "--json")
    summary = json.loads(output)
    assert code == 0 and "Training" in errors
    assert {"run", "status", "device", "models", "steps", "train_seconds", "rows", "metric", "prior"} <= set(summary)
    assert summary["results"] == graph_run.summary["results"] == dro.run(tmp_path / "e.toml")["results"]
    text = command("run", tmp_path / "e.toml", "--references")[1]
    assert summary["verdict"] in text and "trees" in text


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ("training.alpha = 0", "alpha"),
        ("groups.by = ['height']", "'height'"),
        ("groups.by = ['sex']\nsplit.test_groups = ['Men', 'Women']", "Every group"),
        ("data.source = 'gone.csv'", "gone.csv"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(command, tmp_path, keys, named):
    (tmp_path / "e.toml").write_text(f"preset = 'ddxplus-simulated'\n{keys}")
    code, output, errors = command("run", tmp_path / "e.toml", "--json")
    assert (code, output, errors.count("\n")) == (2, "", 1) and named in errors


def test_unknown_names(command):
    assert "'nhefs'" in command("run", "nhfes")[2] and command("fetch", "nope")[0] == 2
    assert command("fetch", "outliers")[:2] == (0, "ddxplus-simulated: ready\n")


def test_predict_writes_csv_and_never_over_its_input(command, binary_run, tmp_path):
    patients(7).to_csv(file := tmp_path / "new.csv", index=False)
    printed = pd.read_csv(io.StringIO(command("predict", binary_run.id, file)[1]))
    assert printed.filter(like="probability").sum(axis=1).tolist() == pytest.approx([1] * 7)
    command("predict", binary_run.id, file, "--out", tmp_path / "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), printed)
    assert command("predict", binary_run.id, file, "--out", file)[0] == 2


@pytest.mark.parametrize(("name", "read"), [("held-out.csv", pd.read_csv), ("held-out.parquet", pd.read_parquet)])
def test_export_writes_each_objectives_held_out_rows(command, binary_run, tmp_path, name, read):
    assert command("export", binary_run.id, "--predictions", tmp_path / name)[0] == 0
    expected = {f"mlp/{objective}": 900 for objective in binary_run.record.experiment.training.objectives}
    assert read(tmp_path / name)["method"].value_counts().to_dict() == expected


def test_a_filled_template_is_scored(command, binary_run, tmp_path):
    command("export", binary_run.id, "--template", path := tmp_path / "new.csv")
    patients(3, seed=1)[pd.read_csv(path).columns].to_csv(path, mode="a", header=False, index=False)
    assert len(pd.read_csv(io.StringIO(command("predict", binary_run.id, path)[1]))) == 3


def test_export_without_an_option_exits_with_2(command, binary_run):
    assert command("export", binary_run.id)[0] == 2


def test_inspect_prints_what_python_returns(command, patients_file):
    assert json.loads(command("inspect", patients_file, "--target", "outcome", "--json")[1]) == dro.inspect(
        patients_file, "outcome"
    )
    assert "Positive class: ill." in command("inspect", patients_file, "--target", "outcome")[1]
