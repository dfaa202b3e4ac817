"""A run's report: one self-contained HTML file with no patient's row in it."""

from pathlib import Path, PureWindowsPath

import jinja2
import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.kinds import kind_of
from dro.evaluation import clinical, narrative, tables
from dro.evaluation.calibration import calibration_error
from dro.evaluation.comparison import Comparison
from dro.evaluation.scores import DEFAULT_THRESHOLD, METRIC_NAMES
from dro.experiment import Experiment
from dro.objectives.catalogue import OBJECTIVES
from dro.runs.views import audit
from dro.runs.views.bedside import grave_classes
from dro.runs.views.comparisons import compare
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import Results
from dro.runs.views.sweeps import mishaps

FEWEST_SHOWN = 10
PURPOSE = "For research and teaching, not for decisions about patients."
NATURES = {
    "real patients": "These are real patients.",
    "synthetic patients": "These patients are synthetic: none of them is a real person.",
    "simulated patients": "These patients are simulated: none of them is a real person.",
    "simulated": "These data are simulated, not patients.",
    "real measurements": "These are real measurements, not patients.",
    "your own data": "These are your own data; only you can say whether the patients are real.",
}


def report(results: Results) -> str:
    run, record, comparison = results.run, results.run.record, compare(results, references=True)
    sizes = comparison.scorer.sizes
    # Small groups' rows are left out of every figure, so that no total gives them away by subtraction.
    kept = np.flatnonzero(sizes[comparison.grouping.ids] >= FEWEST_SHOWN)
    shown_groups = bool(len(kept))
    if 0 < len(kept) < sizes.sum():
        comparison = comparison.select_rows(kept)
    pair = [name for name in ("erm", results.best_robust) if name in results.chosen and name and shown_groups]
    hidden = {name for name, rows in zip(record.groups, results.grouping.sizes, strict=True) if rows < FEWEST_SHOWN}
    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    )
    return template.render(
        name=run.name,
        created=f"{run.created:%Y-%m-%d}",
        purpose=f"{PURPOSE} {NATURES[record.nature]}",
        record=record,
        plan=run.plan,
        rows=run.summary["rows"],
        score=METRIC_NAMES[record.metric],
        verdict=_verdict(comparison) if shown_groups else ["Every group is too small to report on."],
        methods=_lines(tables.methods_table(comparison)) if shown_groups else [],
        objectives=[OBJECTIVES[name] for name in results.chosen],
        groups=_groups(comparison, list(results.chosen)),
        hidden=int(((sizes > 0) & (sizes < FEWEST_SHOWN)).sum()),
        clinical={OBJECTIVES[name].label: _clinical(results, name, kept) for name in pair if record.classes},
        # Notes on reading the file can quote its cells, so only those on the run itself appear.
        notes=[*run.plan.notes, *mishaps(results), *narrative.list_cautions(comparison, record.classes)],
        experiment=_portable(results, hidden).to_toml(),
    )


def _verdict(comparison: Comparison) -> list[str]:
    sentences = [" ".join(narrative.describe_failed_groups(comparison)), narrative.describe_verdict(comparison)]
    return list(filter(None, [*sentences, narrative.describe_threshold_baseline(comparison)]))


def _groups(comparison: Comparison, names: list[str]) -> list[list[str]]:
    groups = comparison.groups
    table = tables.groups_table(
        groups[(groups["rows"] >= FEWEST_SHOWN) & groups["name"].isin(names)], comparison.metric
    )
    return _lines(table)


def _clinical(results: Results, objective: str, rows: Array) -> tuple[list[list[str]], str]:
    answers, grouping = predictor_of(results, objective).answers.of(rows), audit.clinical_grouping(results, ()).of(rows)
    table = tables.measures_table(
        clinical.measures(answers, grouping, DEFAULT_THRESHOLD, grave_classes(results)), FEWEST_SHOWN
    )
    return _lines(table), f"{calibration_error(answers.claimed, answers.happened):.3f}"


def _lines(table: pd.DataFrame) -> list[list[str]]:
    return [list(table.columns), *table.astype(str).to_numpy().tolist()]


def _portable(results: Results, hidden: set[str]) -> Experiment:
    """Without this machine's folders, patients' ids, or the values and groups that are too rare to show."""
    experiment, frame = results.run.record.experiment, results.material.frame
    keys, data = experiment.to_dict(), experiment.data

    def common(column: str) -> set[str]:
        if column not in frame.columns or column == results.run.record.patient or kind_of(frame[column]) != "category":
            return set()
        counts = frame[column].value_counts()
        return set(counts.index[counts >= FEWEST_SHOWN])

    for rule in (*keys["data"].get("filters", ()), *keys.get("groups", {}).get("rule", ())):
        for key in rule.keys() & {"values", "codes"}:
            values = rule[key]
            kept = sorted(common(rule["column"]).intersection(values))
            rule[key] = kept + [f"({len(values) - len(kept)} hidden)"] * (len(kept) < len(values))
    for name, labels in data.value_labels.items():
        shown = common(data.column_labels.get(name, name))
        keys["data"]["value_labels"][name] = {value: label for value, label in labels.items() if label in shown}
    if data.exclude:  # The evidence after the colon can count a few patients.
        keys["data"]["exclude"] = {name: reason.partition(":")[0] for name, reason in data.exclude.items()}
    keys["data"]["source"] = PureWindowsPath(experiment.data.source).name
    if experiment.split.test_groups:
        keys["split"]["test_groups"] = ["(small group)" if n in hidden else n for n in experiment.split.test_groups]
    if isinstance(edges := experiment.groups.edges, tuple):
        keys["groups"]["edges"] = [["(small group)" if n in hidden else n for n in edge] for edge in edges]
    return Experiment.from_dict(keys)
