"""What a run's models learned along the way: curves, group weights, scores by hop, decision boundaries."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dro.data.inputs import Array, sample
from dro.data.kinds import kind_of
from dro.evaluation.comparison import Comparison
from dro.groups.graphs import Graph
from dro.groups.priors import hops
from dro.groups.splits import Role
from dro.objectives.catalogue import OBJECTIVES
from dro.runs.views.results import Results
from dro.training.layers import log_probabilities

GRID = 90
FARTHEST_HOP = 3


def curves(results: Results, name: str) -> pd.DataFrame:
    """`merit` or `loss` on the first fold's validation rows: one row a step, one column an objective."""
    first = {objective: settings[0] for objective, settings in results.choices.items()}
    steps = results.stacked("curve_step", next(iter(first.values())), 0)[0]
    means = {key: results.stacked(f"curve_{name}", setting, 0).mean(0) for key, setting in first.items()}
    return pd.DataFrame(means, steps).abs().replace(np.inf, np.nan)


def training_groups(results: Results, fold: int) -> Array:
    return np.unique(results.material.groups[results.material.rows(fold, Role.TRAIN)])


def weight_curves(results: Results, fold: int) -> dict[str, pd.DataFrame]:
    """For each objective that learns group weights: one row a step, one column a training group's number."""
    found = {}
    for objective, settings in results.choices.items():
        weights = results.stacked("curve_weights", settings[fold], fold).mean(0)
        if np.isfinite(weights).all():
            steps = results.stacked("curve_step", settings[fold], fold)[0]
            found[objective] = pd.DataFrame(weights, steps, training_groups(results, fold))
    return found


def final_weights(results: Results, fold: int) -> pd.DataFrame:
    """One row a training group: the prior, if there is one, and each objective's last weights."""
    groups, priors = training_groups(results, fold), results.material.priors
    columns = {} if priors is None else {"Prior": priors[fold, groups]}
    columns |= {OBJECTIVES[name].label: curve.to_numpy()[-1] for name, curve in weight_curves(results, fold).items()}
    return pd.DataFrame(columns, np.array(results.grouping.names)[groups])


def by_hop(results: Results, comparison: Comparison) -> pd.DataFrame:
    """The mean score of the held-out groups at each distance from training; one column an objective."""
    record = results.run.record
    if record.graph is None:
        return pd.DataFrame()
    graph, distances = Graph(record.groups, record.graph.edges, ""), np.zeros(len(record.groups))
    for fold in results.folds:
        tested = np.unique(results.material.groups[results.material.rows(fold, Role.TEST)])
        distances[tested] = hops(graph, tuple(training_groups(results, fold).tolist()))[tested]
    scores = pd.DataFrame({name: scored.scores for name, scored in comparison.by_group.items()})[distances > 0]
    labels = {1: "1 hop", 2: "2 hops", FARTHEST_HOP: "3 or more hops", np.inf: "unreachable"}
    bands = np.where(np.isinf(distances), np.inf, np.minimum(distances, FARTHEST_HOP))
    return scores.groupby(bands[distances > 0]).mean().rename(index=labels)


@dataclass(frozen=True, eq=False)
class Boundary:
    x: Array
    y: Array
    positive: Array
    """`[y, x]`: the model's output for the second class."""
    points: pd.DataFrame


def has_boundary(results: Results) -> bool:
    material = results.material
    kinds = [kind_of(material.frame[name]) for name in material.features]
    return kinds == ["number", "number"] and len(material.classes) == 2


def boundary(results: Results, objective: str, fold: int) -> Boundary:
    material = results.material
    rows = sample(len(material.frame), 2_000)
    points = material.inputs_frame(rows)
    x, y = (np.linspace(points[name].min(), points[name].max(), GRID) for name in points.columns)
    grid = pd.DataFrame(np.stack(np.meshgrid(x, y), -1).reshape(-1, 2), columns=points.columns)
    logs = log_probabilities(results.weights(objective, fold), results.encodings[fold].inputs(grid))
    table = points.set_axis(["x", "y"], axis=1).assign(
        label=material.truth[rows], test=material.roles[fold, rows] == Role.TEST
    )
    return Boundary(x, y, np.exp(logs[:, 1]).reshape(GRID, GRID), table)
