"""Figures of one model: its losses, its decision boundary, its confusions."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dro.data.inputs import Array
from dro.figures.style import BLUE, GREY, ORANGE, Trace, faded, figure, named_axis, score_axis
from dro.figures.text import tick

POINTS = 300


def loss_tail(losses: Array, dropped: int, weighted: int) -> go.Figure:
    """`losses` run from the largest down: first the dropped rows, then those with weight, then the rest."""
    end = min(len(losses), dropped + weighted)
    parts = {
        "Dropped (eps)": (0, dropped, ORANGE),
        "Trained on (alpha)": (dropped, end, BLUE),
        "No weight": (end, len(losses), GREY),
    }
    traces = []
    for name, (start, stop, colour) in parts.items():
        if stop > start:
            places = np.linspace(start, stop, POINTS)
            heights = losses[np.minimum(places.astype(int), stop - 1)]
            area = {"fill": "tozeroy", "fillcolor": faded(colour, 0.35), "line": {"color": colour}}
            traces.append({"x": places / len(losses), "y": heights, "mode": "lines", "name": name} | area)
    x_axis = score_axis("accuracy", "training rows, from the largest loss down")
    return figure(traces, xaxis=x_axis, yaxis={"title": {"text": "Loss"}}, showlegend=True)


def boundary(
    x: Array, y: Array, positive: Array, points: pd.DataFrame, axes: tuple[str, ...], classes: tuple[str, ...]
) -> go.Figure:
    traces: list[Trace] = [
        {
            "type": "contour",
            "x": x,
            "y": y,
            "z": positive,
            "contours": {"start": 0.5, "end": 0.5, "size": 1},
            "colorscale": [[0, faded(BLUE, 0.15)], [1, faded(ORANGE, 0.15)]],
            "line": {"color": GREY, "width": 2},
            "showscale": False,
            "hoverinfo": "skip",
        }
    ]
    for (test, label), rows in points.groupby(["test", "label"]):
        marker = {"color": (BLUE, ORANGE)[label], "size": 5, "symbol": "diamond-open" if test else "circle"}
        name = f"{tick(classes[label], 24)}, {'test' if test else 'training'}"
        traces.append(
            {"x": rows["x"], "y": rows["y"], "mode": "markers", "name": name, "marker": marker, "hoverinfo": "skip"}
        )
    x_axis, y_axis = ({"title": {"text": tick(name)}, "zeroline": False} for name in axes)
    return figure(traces, 420, xaxis=x_axis, yaxis=y_axis)


def confusion(counts: pd.DataFrame) -> go.Figure:
    """Coloured by each true class's shares, and labelled with counts."""
    labels = [tick(name, 26) for name in counts.index]
    cells = {
        "type": "heatmap",
        "z": counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy(),
        "text": counts.map(lambda count: f"{count:,}" if count else "").to_numpy(),
        "texttemplate": "%{text}" if len(labels) <= 16 else None,
        "hoverinfo": "text",
        "colorscale": [[0, "#F4F8FC"], [1, "#5FB0E8"]],
        "textfont": {"color": "#1A1D21", "size": 15 if len(labels) <= 4 else 10},
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }
    x_axis = named_axis(labels) | {"range": [-0.5, len(labels) - 0.5], "title": {"text": "The model's answer"}}
    y_axis = named_axis(labels) | {"title": {"text": "The truth"}}
    return figure([cells], max(300, 190 + 19 * len(labels)), xaxis=x_axis, yaxis=y_axis)
