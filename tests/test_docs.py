"""The docs' examples run, and their tables are complete."""

import re
import shlex
import subprocess
import sys

import pytest

from benchmarks.__main__ import SECTIONS
from dro import cli
from dro.data.catalogue import DATASETS
from dro.data.table import load_table
from dro.experiment import Data, Experiment, presets
from dro.objectives.catalogue import OBJECTIVES, PARAMETERS
from tests.helpers import ROOT, patients

PAGES = {path.name: path for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
RUN_ELSEWHERE = {
    "make test": ".ci/run",
    "make run": "the install benchmark",
    "pip install -r requirements.txt": "the Makefile",
    "pip install .": "the install benchmark",
    "streamlit run app.py": "test_install.py",
    "dro app": "the browser tests",
    "ssh -L 8501:127.0.0.1:8501 you@remote": "nowhere: it needs a second machine",
}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(f"```{language}\n(.*?)```", text(page), re.DOTALL)]


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("patients.csv", index=False)
    load_table(Data(source="nhefs")).frame[:5].to_csv("new.csv", index=False)
    (example,) = blocks("toml")
    (tmp_path / "experiment.toml").write_text(example)


def test_every_command(beside_the_examples, tmp_path):
    for line in "".join(blocks("sh")).splitlines():
        words = shlex.split(line, comments=True)
        if words[:3] == ["python", "-m", "benchmarks"]:
            assert {word.partition(":")[0] for word in words[3:]} <= set(SECTIONS)
        elif " ".join(words) not in RUN_ELSEWHERE:
            assert words[0] == "dro" and not cli.commands(words[1:], standalone_mode=False)
    assert (tmp_path / "scored.csv").read_text(encoding="utf-8").count("\n") == 6


def test_every_python_example(beside_the_examples):
    names = {}
    for block in blocks("python", PAGES.keys() - {"CONTRIBUTING.md"}):
        exec(block, names)
    assert len(names["scored"]) == 900 and names["search"].best_score_ > 0.7


EXTEND = """
import pkgutil, sys, types
for block in sys.argv[1:]:
    name = block.split()[1].removesuffix(".py").replace("/", ".")
    module = sys.modules.setdefault(name, types.ModuleType(name)) if "sets" in name else pkgutil.resolve_name(name)
    exec(block, vars(module))
import dro
from dro.data.table import load_table
frame = load_table(dro.Experiment.from_dict({"data": {"source": "iris"}}).data).frame
rows = frame.iloc[:, :4], frame["species"]
print(dro.RobustClassifier("spread").fit(*rows).score(*rows))
"""


def test_the_contributors_objective_trains_on_the_contributors_data_set():
    score = subprocess.check_output([sys.executable, "-c", EXTEND, *blocks("python", ["CONTRIBUTING.md"])], cwd=ROOT)
    assert float(score) > 0.9


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("methods.md", [*OBJECTIVES, *PARAMETERS]),
        ("data.md", [*DATASETS, *presets()]),
        ("interfaces.md", [key for field in Experiment.model_fields.values() for key in field.annotation.model_fields]),
    ],
)
def test_the_tables_name_everything_in_the_catalogues(page, names):
    assert [name for name in names if f"`{name}`" not in text(page)] == []


def test_every_link_leads_somewhere():
    links = [(PAGES[page].parent / link) for page in PAGES for link in re.findall(r"\]\(([^)#]+)", text(page))]
    assert links and [link for link in links if not link.exists()] == []
