"""Figures of curves: training, weights, noise, hops and the clinical curves."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from dro.experiment import Metric
from dro.figures.style import GREY, Trace, figure, group_colour, method_style, score_axis
from dro.figures.text import tick
from dro.objectives.catalogue import OBJECTIVES

MOST_LINES = 10


def by_objective(table: pd.DataFrame, x_title: str, metric: Metric, y_title: str, height: int = 340) -> go.Figure:
    """One line for each column, which is an objective's name."""
    traces = [
        {
            "x": table.index,
            "y": table[name],
            "mode": "lines+markers",
            "name": OBJECTIVES[name].label,
            "marker": method_style(name),
        }
        for name in table.columns
    ]
    return figure(
        traces, height, xaxis={"title": {"text": x_title}}, yaxis=score_axis(metric, y_title), showlegend=True
    )


def group_weights(table: pd.DataFrame, names: tuple[str, ...]) -> go.Figure:
    """One line for each column, which is a group's place; of many, those that ever weigh most."""
    traces = [
        {
            "x": table.index,
            "y": table[place],
            "mode": "lines",
            "name": tick(names[place], 30),
            "line": {"color": group_colour(place)},
        }
        for place in sorted(table.max().nlargest(MOST_LINES).index)
    ]
    return figure(traces, xaxis={"title": {"text": "Step"}}, yaxis=score_axis("accuracy", "weight"), showlegend=True)


def curves(
    lines: Mapping[str, tuple[pd.DataFrame, str]],
    x_title: str,
    y_title: str,
    *,
    guides: Mapping[str, pd.DataFrame] | None = None,
    y_range: tuple[float, float] | None = None,
) -> go.Figure:
    """Each line is a table of `x` and `y`, perhaps with `low` and `high`, and a colour. Guides are dashed."""
    traces: list[Trace] = []
    for name, (table, colour) in lines.items():
        trace: dict[str, Any] = {
            "x": table["x"],
            "y": table["y"],
            "mode": "lines",
            "name": tick(name, 30),
            "line": {"color": colour},
        }
        if "low" in table:
            reach = {"array": table["high"] - table["y"], "arrayminus": table["y"] - table["low"]}
            trace |= {"mode": "lines+markers", "error_y": reach | {"width": 0, "thickness": 1}}
        traces.append(trace)
    for (name, table), dash in zip((guides or {}).items(), ("dash", "dot"), strict=False):
        traces.append(
            {
                "x": table["x"],
                "y": table["y"],
                "mode": "lines",
                "name": name,
                "line": {"color": GREY, "dash": dash, "width": 1},
            }
        )
    y_axis = score_axis("accuracy", y_title) | {"range": y_range}
    return figure(traces, xaxis=score_axis("accuracy", x_title), yaxis=y_axis, showlegend=True)


def along_age(tables: Mapping[str, pd.DataFrame], name: str, here: float | None) -> go.Figure:
    """Each model's table has one column a class. The first model's lines are dashed."""
    traces = [
        {
            "x": table.index,
            "y": table[label],
            "mode": "lines",
            "name": f"{tick(label, 30)}, {model.lower()}",
            "line": {"color": group_colour(place), "dash": "solid" if number else "dash", "width": 3},
        }
        for number, (model, table) in enumerate(tables.items())
        for place, label in enumerate(table.columns)
    ]
    marker = {"type": "line", "x0": here, "x1": here, "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY}}
    return figure(
        traces,
        320,
        xaxis={"title": {"text": tick(name.capitalize())}},
        yaxis=score_axis("accuracy", "probability") | {"rangemode": "tozero"},
        shapes=[] if here is None else [marker],
        showlegend=True,
    )
