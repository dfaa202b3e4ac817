"""Comparisons as tables of text, for pages and reports."""

from math import isnan

import numpy as np
import pandas as pd

from dro.evaluation.comparison import Comparison
from dro.evaluation.narrative import OUTCOME_WORDS, format_change, format_method
from dro.evaluation.scores import shown
from dro.experiment import Metric


def with_interval(metric: Metric, value: float, low: float, high: float) -> str:
    if isnan(low):
        return shown(metric, value)
    return f"{shown(metric, value)} ({shown(metric, low).rstrip('%')}–{shown(metric, high).rstrip('%')})"


def methods_table(comparison: Comparison) -> pd.DataFrame:
    metric, summary = comparison.metric, comparison.summary
    table = pd.DataFrame(
        {
            "Method": [format_method(row.method, row.setting) for row in summary.itertuples()],
            "Overall": [with_interval(metric, r.overall, r.overall_low, r.overall_high) for r in summary.itertuples()],
            "Mean of groups": [shown(metric, value) for value in summary["group_mean"]],
            "Worst group": [shown(metric, value) for value in summary["worst_group"]],
        }
    )
    for baseline, found in (("ERM", comparison.versus_erm), ("Balanced", comparison.versus_balanced)):
        if found:
            words = {
                name: f"{OUTCOME_WORDS[each.outcome]}: {format_change(metric, each)}" for name, each in found.items()
            }
            table[f"Worst group against {baseline}"] = [words.get(name, "") for name in summary.index]
    return table


def groups_table(groups: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """From `Comparison.groups`: one row a group, indexed by its place. A star marks one with few rows or events."""
    first = groups.drop_duplicates("place").set_index("place")
    table = pd.DataFrame({"Group": first["group"] + np.where(first["few"], " *", ""), "Test rows": first["rows"]})
    for method, rows in groups.groupby("method", sort=False):
        table[method] = [with_interval(metric, *row) for row in rows[["value", "low", "high"]].to_numpy().tolist()]
    return table


def measures_table(measures: pd.DataFrame, fewest: int = 0) -> pd.DataFrame:
    """From `clinical.measures`: one row a group. A figure that rests on fewer than `fewest` rows is hidden."""
    cells: dict[str, dict[str, str]] = {}
    for row in measures.itertuples():
        text = with_interval("auroc" if row.measure == "AUROC" else "accuracy", row.value, row.low, row.high)
        title = row.measure[0].upper() + row.measure[1:]
        cells.setdefault(row.group, {"Group": row.group})[title] = (
            "hidden" if 0 < row.rows < fewest else f"{text}, n={row.rows:,}"
        )
    return pd.DataFrame(list(cells.values()))
