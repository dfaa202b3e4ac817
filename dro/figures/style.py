"""Colours and layout that every figure shares. The colours are colour-blind-safe and read on light and dark."""

from typing import Any

import plotly.graph_objects as go

from dro.experiment import Metric
from dro.objectives.catalogue import OBJECTIVES

GREY = "#8A8F98"
BLUE, ORANGE, GREEN = "#1F86C9", "#E07B00", "#009E73"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#6CC3EE", "#C8452B", "#B8A51E", "#8F6BD6", "#44AA99", "#A0673B")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "x", "star", "hexagon", "pentagon")
ORDINARY, ROBUST = GREY, BLUE
Trace = dict[str, Any]


def group_colour(place: int) -> str:
    """By the group's place in its grouping, which never changes."""
    return PALETTE[place % len(PALETTE)]


def method_style(name: str, place: int = 0) -> dict[str, str]:
    """ERM is grey, and reference models are grey and hollow."""
    if name not in OBJECTIVES:
        return {"color": GREY, "symbol": f"{SYMBOLS[place % len(SYMBOLS)]}-open"}
    number = list(OBJECTIVES).index(name)
    return {"color": group_colour(number - 1) if number else GREY, "symbol": SYMBOLS[number % len(SYMBOLS)]}


def faded(colour: str, opacity: float) -> str:
    return f"rgba({', '.join(str(part) for part in bytes.fromhex(colour[1:]))}, {opacity})"


def score_axis(metric: Metric, title: str) -> dict[str, Any]:
    return {"title": {"text": title[0].upper() + title[1:]}} | (
        {} if metric in ("mse", "auroc") else {"tickformat": ".1~%"}
    )


def named_axis(labels: list[str]) -> dict[str, Any]:
    """Labels at 0, 1, 2 and so on from the top, so that two which look alike stay apart."""
    places = list(range(len(labels)))
    return {
        "tickvals": places,
        "ticktext": labels,
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
    }


def figure(traces: list[Trace], height: int = 380, **layout: Any) -> go.Figure:
    """Traces are scatter plots unless they say otherwise."""
    base = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 36, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return go.Figure([{"type": "scatter"} | trace for trace in traces], base | layout)
