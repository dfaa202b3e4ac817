"""The graph over groups: the user's edges, the data set's own, or learned from the groups' inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.reading import read_cells
from dro.data.spellings import tidied
from dro.errors import UserError, unknown
from dro.experiment import Reading
from dro.groups.clusters import encoded_sample
from dro.groups.grouping import Grouping

DIRECTIONS = 64
QUANTILES = np.linspace(0.05, 0.95, 10)


@dataclass(frozen=True)
class Graph:
    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...]
    origin: str
    """One sentence on where the edges come from."""
    positions: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False)

    @property
    def network(self) -> nx.Graph:
        network = nx.empty_graph(len(self.names))
        network.add_edges_from(self.edges)
        return network

    @property
    def named_edges(self) -> list[tuple[str, str]]:
        return [(self.names[a], self.names[b]) for a, b in self.edges]


def from_names(names: tuple[str, ...], pairs: Iterable[tuple[str, str]]) -> tuple[tuple[int, int], ...]:
    """Undirected edges by number, without self-loops or repeats. Letter case does not matter."""
    numbers = {name.casefold(): n for n, name in enumerate(names)} | {name: n for n, name in enumerate(names)}

    def number(name: str) -> int:
        if name not in numbers and name.casefold() not in numbers:
            raise UserError(f"An edge names an unknown group. {unknown('group', name, names)}")
        return numbers[name if name in numbers else name.casefold()]

    edges = [(number(a), number(b)) for a, b in pairs]
    return tuple(sorted({(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]}))


def read_edges(path: Path, name: str | None = None) -> list[tuple[str, str]]:
    """The `source` and `target` columns of a table in any format that data can have."""
    cells = read_cells(path, Reading(), name)
    frame = cells.frame.rename(columns=str.casefold)
    if not {"source", "target"} <= set(frame.columns):
        found = ", ".join(map(repr, cells.frame.columns[:6]))
        raise UserError(f"An edge list needs the columns 'source' and 'target', and this has {found}.")
    ends = frame[["source", "target"]].astype("str").fillna("").apply(tidied)
    if len(incomplete := np.flatnonzero((ends == "").any(axis=1))):
        raise UserError(f"Edge {incomplete[0] + 1} of the list has only one end.")
    return list(ends.itertuples(index=False, name=None))


def learned(frame: pd.DataFrame, features: tuple[str, ...], grouping: Grouping, neighbours: int | None = None) -> Graph:
    """Each group linked to its nearest, plus a minimum spanning tree to keep the graph in one piece."""
    distances = _distances(frame, features, grouping)
    count = len(distances)
    neighbours = neighbours or (2 if count < 6 else 3)
    nearest = np.argsort(distances + np.diag(np.full(count, np.inf)), axis=1, kind="stable")[:, :neighbours]
    pairs = [(group, int(other)) for group in range(count) for other in nearest[group]]
    pairs += _spanning_tree(distances)
    edges = from_names(grouping.names, ((grouping.names[a], grouping.names[b]) for a, b in pairs))
    origin = (
        f"Learned: each group is linked to the {neighbours} whose inputs are most alike. This reads the inputs "
        "of every group, held-out ones included, and never an outcome."
    )
    return Graph(grouping.names, edges, origin)


def _spanning_tree(distances: Array) -> list[tuple[int, int]]:
    from scipy.sparse.csgraph import minimum_spanning_tree

    return [(int(a), int(b)) for a, b in np.argwhere(minimum_spanning_tree(distances + 1).toarray())]


def _distances(frame: pd.DataFrame, features: tuple[str, ...], grouping: Grouping) -> Array:
    """Sliced Wasserstein distances: they see shape as well as means, and cost one sort a direction."""
    from scipy.spatial.distance import pdist, squareform

    count = len(grouping.names)
    shuffled = np.random.default_rng(0).permutation(len(frame))
    turn = pd.Series(grouping.ids[shuffled]).groupby(grouping.ids[shuffled]).cumcount().to_numpy()
    rows = np.sort(shuffled[turn < max(50, 20_000 // count)])
    _, inputs = encoded_sample(frame.iloc[rows], features, len(rows), scaled=True)
    directions = np.random.default_rng(0).normal(size=(inputs.width, DIRECTIONS)).astype(np.float32)
    projected, ids = inputs.dense() @ directions, grouping.ids[rows]
    shapes = [np.quantile(projected[ids == group], QUANTILES, axis=0).ravel() for group in range(count)]
    return np.asarray(squareform(pdist(shapes, "cityblock")))
