"""Figures with one mark a group."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dro.data.inputs import Array
from dro.evaluation.scores import METRIC_NAMES, shown
from dro.experiment import Metric
from dro.figures.style import (
    GREY,
    PALETTE,
    SYMBOLS,
    Trace,
    faded,
    figure,
    group_colour,
    method_style,
    named_axis,
    score_axis,
)
from dro.figures.text import tick

MOST_GROUPS = 24
"""More cannot be read in one figure; tables hold them all."""


def cluster_map(points: pd.DataFrame, ids: Array, names: tuple[str, ...]) -> go.Figure:
    """`points` has two columns, and `ids` gives each point's group."""
    many = len(names) > MOST_GROUPS
    series = ids % len(PALETTE) if many else ids
    traces = [
        {
            "x": points.iloc[series == place, 0],
            "y": points.iloc[series == place, 1],
            "mode": "markers",
            "name": tick(names[place], 30),
            "text": [tick(names[group], 120) for group in ids[series == place]] if many else tick(names[place], 120),
            "hoverinfo": "text",
            "marker": {
                "color": group_colour(place),
                "symbol": SYMBOLS[place // len(PALETTE)],
                "size": 5,
                "opacity": 0.7,
            },
        }
        for place in np.unique(series)
    ]
    x, y = ({"title": {"text": tick(name)}, "zeroline": False} for name in points.columns)
    return figure(traces, 430, xaxis=x, yaxis=y, showlegend=not many, legend={"itemsizing": "constant"})


def scores_by_group(table: pd.DataFrame, metric: Metric, title: str | None = None) -> go.Figure:
    """A dot and its interval for each method and group. Of many groups, the first method's weakest."""
    first = table[table["name"] == table["name"].iloc[0]]
    if len(first) > MOST_GROUPS:
        first = first.sort_values(["few", "value"], ascending=[True, metric != "mse"]).head(MOST_GROUPS)
    row_of = {place: row for row, place in enumerate(first["place"])}
    methods = table[table["place"].isin(row_of)].groupby("name", sort=False)
    traces: list[Trace] = []
    for number, (name, rows) in enumerate(methods):
        style = method_style(str(name), number)
        reach = {"array": rows["high"] - rows["value"], "arrayminus": rows["value"] - rows["low"]}
        traces.append(
            {
                "x": rows["value"],
                "y": rows["place"].map(row_of) + (number - (len(methods) - 1) / 2) * 0.7 / len(methods),
                "mode": "markers",
                "name": rows["method"].iloc[0],
                "marker": style | {"size": 9},
                "error_x": reach | {"color": faded(style["color"], 0.55), "width": 0, "thickness": 1.5},
                "text": [_hover(row, metric) for _, row in rows.iterrows()],
                "hoverinfo": "text",
            }
        )
    labels = [
        f'<span style="color:{group_colour(row.place)}">■</span> {tick(row.group)} ({row.rows:,}{"*" * row.few})'
        for row in first.itertuples()
    ]
    stripe = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "fillcolor": faded(GREY, 0.1), "line": {"width": 0}}
    return figure(
        traces,
        110 + len(first) * max(30, min(80, 9 * len(methods) + 10)),
        xaxis=score_axis(metric, f"{title or METRIC_NAMES[metric]}, with 95% interval") | {"showgrid": True},
        yaxis=named_axis(labels),
        showlegend=True,
        shapes=[stripe | {"y0": row - 0.5, "y1": row + 0.5, "layer": "below"} for row in range(0, len(first), 2)],
    )


def shares_by_group(table: pd.DataFrame, title: str) -> go.Figure:
    """Bars for each column of a table that is indexed by group. Of many groups, the heaviest."""
    if len(table) > MOST_GROUPS:
        table = table.loc[table.max(axis=1).nlargest(MOST_GROUPS).index]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "x": table[name],
            "name": tick(name),
            "marker": {"color": colour},
            "hoverinfo": "x+name",
        }
        for name, colour in zip(table.columns, (GREY, *PALETTE), strict=False)
    ]
    axis = named_axis([tick(name) for name in table.index])
    height = max(280, 100 + len(table) * (8 + 8 * len(traces)))
    return figure(traces, height, xaxis=score_axis("accuracy", title), yaxis=axis, showlegend=True)


def _hover(row: pd.Series, metric: Metric) -> str:
    value, low, high = (shown(metric, row[key]) for key in ("value", "low", "high"))
    return f"{tick(row['group'], 120)}<br>{row['method']}: {value} ({low} to {high}), {row['rows']:,} rows"
