"""Figures of a sweep. Each takes the table with one row a setting; a ring marks what validation chose."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dro.evaluation.scores import METRIC_NAMES
from dro.experiment import Metric
from dro.figures.style import GREY, Trace, faded, figure, method_style, score_axis
from dro.objectives.catalogue import OBJECTIVES

SCORES = {"overall": "overall", "worst_group": "worst-group"}
_RING = {"symbol": "circle-open", "size": 19, "color": "#D1495B", "line": {"width": 2}}


def against_parameter(table: pd.DataFrame, parameter: str, score: str, metric: Metric) -> go.Figure:
    """A line an objective, in a band of one deviation over seeds. Other parameters stay at their chosen value."""
    traces: list[Trace] = []
    swept = table.dropna(subset=parameter)
    ends = [swept[parameter].min(), swept[parameter].max()]
    for name, rows in table.groupby("name", sort=False):
        parameters = OBJECTIVES[str(name)].parameters
        if name == "erm":
            rows = pd.concat([rows.assign(**{parameter: end}) for end in ends])
        elif parameter not in parameters:
            continue
        for other in set(parameters) - {parameter}:
            rows = rows[rows[other] == rows.loc[rows["chosen"].idxmax(), other]]
        style, x, y, spread = method_style(str(name)), rows[parameter], rows[score], rows[f"{score}_spread"]
        band = {"x": np.r_[x, x[::-1]], "y": np.r_[y + spread, (y - spread)[::-1]], "fill": "toself", "mode": "none"}
        traces.append(band | {"fillcolor": faded(style["color"], 0.15), "hoverinfo": "skip", "showlegend": False})
        look = (
            {"mode": "lines", "line": {"color": GREY, "dash": "dash"}}
            if name == "erm"
            else {"mode": "lines+markers", "marker": style}
        )
        traces.append({"x": x, "y": y, "name": rows["method"].iloc[0]} | look)
    traces.append(_chosen(swept, parameter, score))
    y_axis = score_axis(metric, f"{SCORES[score]} test {METRIC_NAMES[metric]}")
    return figure(traces, 420, xaxis={"title": {"text": parameter}}, yaxis=y_axis)


def heat_map(table: pd.DataFrame, objective: str, score: str, metric: Metric) -> go.Figure:
    rows = table[table["name"] == objective]
    grid = rows.pivot(index="eps", columns="alpha", values=score)
    form = ".3f" if metric in ("mse", "auroc") else ".1%"
    cells = {
        "type": "heatmap",
        "z": grid.to_numpy(),
        "colorscale": "Cividis",
        "reversescale": metric == "mse",
        "texttemplate": f"%{{z:{form}}}" if grid.shape[1] <= 10 else None,
        "colorbar": {"tickformat": form},
        "hovertemplate": f"%{{z:{form}}}<extra></extra>",
    }
    places = rows.assign(alpha=grid.columns.get_indexer(rows["alpha"]), eps=grid.index.get_indexer(rows["eps"]) + 0.3)
    x, y = (
        {
            "title": {"text": axis.name},
            "tickvals": list(range(len(axis))),
            "ticktext": [f"{v:g}" for v in axis],
            "showgrid": False,
            "zeroline": False,
        }
        for axis in (grid.columns, grid.index)
    )
    return figure([cells, _chosen(places, "alpha", "eps")], xaxis=x, yaxis=y, showlegend=True)


def trade_off(table: pd.DataFrame, metric: Metric) -> go.Figure:
    best = table[table["best_trade_off"]].sort_values("overall")
    frontier = {"symbol": "square-open", "size": 15, "color": GREY}
    traces: list[Trace] = [
        {
            "x": best["overall"],
            "y": best["worst_group"],
            "name": "Best trade-offs",
            "mode": "lines+markers",
            "marker": frontier,
            "hoverinfo": "skip",
        }
    ]
    for name, rows in table.groupby("name", sort=False):
        points = {"x": rows["overall"], "y": rows["worst_group"], "text": rows["setting"], "mode": "markers"}
        traces.append(points | {"name": rows["method"].iloc[0], "marker": method_style(str(name)) | {"size": 8}})
    traces.append(_chosen(table[table["setting"] != ""], "overall", "worst_group"))
    x, y = (score_axis(metric, f"{words} test {METRIC_NAMES[metric]}") for words in SCORES.values())
    return figure(traces, 420, xaxis=x, yaxis=y)


def _chosen(table: pd.DataFrame, x: str, y: str) -> Trace:
    rows = table[table["chosen"] > 0]
    return {
        "x": rows[x],
        "y": rows[y],
        "mode": "markers",
        "name": "Chosen on validation",
        "marker": _RING,
        "hoverinfo": "skip",
    }
