"""What the Graph page explores: a graph, which groups train, and the prior that follows."""

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from dro.data.catalogue import DATASETS
from dro.data.loading import is_built_in
from dro.data.source import Map
from dro.experiment import Experiment, Groups
from dro.groups.graphs import Graph
from dro.groups.priors import Prior, hops, paths_through, prior_of
from dro.groups.splits import held_out_groups
from dro.groups.study import Study, given_graph, study_of

Side = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass(frozen=True)
class Atlas:
    graph: Graph
    sides: list[Side]
    """For each fold, the groups that train and those that are held out."""
    options: Groups
    own_map: Map | None
    study: Study | None
    """None while the data set is not downloaded."""

    def prior(self, fold: int) -> Prior:
        return prior_of(self.graph, *self.sides[fold], self.options)

    def paths(self, group: int, fold: int) -> list[list[int]]:
        return paths_through(self.graph, group, *self.sides[fold], self.options)

    def table(self, fold: int) -> pd.DataFrame:
        """One row a group."""
        train, prior = self.sides[fold][0], self.prior(fold)
        return pd.DataFrame(
            {
                "group": self.graph.names,
                "trains": np.isin(np.arange(len(self.graph.names)), train),
                "centrality": prior.centrality,
                "prior": prior.weights,
                "hops": hops(self.graph, train),
            }
        )


def atlas_of(experiment: Experiment) -> Atlas:
    dataset = DATASETS[experiment.data.source] if is_built_in(experiment.data) else None
    if dataset and dataset.map and dataset.missing:
        own: Map = resolve_name(f"dro.data.sets.{dataset.map}")
        names = tuple(sorted(own.positions))
        if graph := given_graph(names, experiment.groups, own):
            held = held_out_groups(experiment.split, names) or [[]]
            sides = [(tuple(n for n in range(len(names)) if n not in test), tuple(test)) for test in held]
            return Atlas(graph, sides, experiment.groups, own, None)
    study = study_of(experiment)
    return Atlas(study.graph, study.sides, experiment.groups, study.own_map, study)
