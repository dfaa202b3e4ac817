"""From a graph to a prior over the training groups."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import networkx as nx
import numpy as np

from dro.data.inputs import Array
from dro.experiment import Groups
from dro.groups.graphs import Graph

DIFFUSION = 3
SHARPNESS = 4


@dataclass(frozen=True, eq=False)
class Prior:
    centrality: Array
    """For every group; NaN for those that do not train."""
    weights: Array
    """For every group; 0 for those that do not train."""
    note: str | None
    """Why it is uniform, if it is."""

    @property
    def effective_groups(self) -> float:
        return float(1 / np.square(self.weights).sum())


@lru_cache(16)
def prior_of(graph: Graph, train: tuple[int, ...], test: tuple[int, ...], options: Groups) -> Prior:
    """`test` is empty when no group is held out; only the partial graph exists then."""
    network, ends = _in_scope(graph, train, test, options)
    if options.prior == "similarity":
        scores = weights = _similarity(network, train, ends)
    else:
        if options.prior == "betweenness":
            scores = logits = _values(betweenness(network, train, ends), train)
        else:
            measure = nx.closeness_centrality if options.prior == "closeness" else nx.degree
            scores = _values(dict(measure(network)), train)
            # Closeness lies within 0 to 1, where a softmax is almost flat, so both are standardised.
            logits = (scores - scores.mean()) / scores.std() if np.ptp(scores) > 1e-12 else 0 * scores
        weights = np.exp((logits - logits.max()) / options.temperature)
    centrality, spread = np.full(len(graph.names), np.nan), np.zeros(len(graph.names))
    centrality[list(train)], spread[list(train)] = scores, weights / weights.sum()
    return Prior(centrality, spread, _why_uniform(network, options) if np.ptp(spread[list(train)]) < 1e-9 else None)


def betweenness(network: nx.Graph, sources: tuple[int, ...], targets: tuple[int, ...]) -> dict[int, float]:
    """The sum over ordered pairs (s, t) of the share of shortest paths through each node, ends excluded."""
    fewer, more = sorted((sources, targets), key=len)  # Paths run both ways, and each source costs a search.
    halved = nx.betweenness_centrality_subset(network, fewer, set(more), normalized=False)
    return {node: 2 * value for node, value in halved.items()}


def hops(graph: Graph, train: tuple[int, ...]) -> Array:
    """Each group's distance from the nearest training group; infinite if there is no path."""
    reached = nx.multi_source_dijkstra_path_length(graph.network, set(train))
    return np.array([reached.get(group, np.inf) for group in range(len(graph.names))], dtype=float)


def paths_through(
    graph: Graph, node: int, train: tuple[int, ...], test: tuple[int, ...], options: Groups, most: int = 200
) -> list[list[int]]:
    """One shortest path through `node` for each pair that adds to its betweenness, shortest first."""
    network, ends = _in_scope(graph, train, test, options)
    if node not in network:
        return []
    from_node, found = nx.single_source_shortest_path(network, node), []
    for source in sorted(set(train) & from_node.keys() - {node}, key=lambda group: len(from_node[group])):
        direct = nx.single_source_shortest_path_length(network, source)
        for target in ends:
            counts = target in from_node and target != node and (ends != train or source < target)
            if counts and len(from_node[source]) + len(from_node[target]) - 2 == direct[target]:
                found.append(from_node[source][::-1] + from_node[target][1:])
        if len(found) >= most:
            break
    return sorted(found, key=len)[:most]


def edges_on(paths: list[list[int]]) -> Counter[tuple[int, int]]:
    return Counter((min(edge), max(edge)) for path in paths for edge in pairwise(path))


def _in_scope(
    graph: Graph, train: tuple[int, ...], test: tuple[int, ...], options: Groups
) -> tuple[nx.Graph, tuple[int, ...]]:
    """The network that counts, and the groups at which paths end."""
    if test and options.scope == "full":
        return graph.network, test
    return graph.network.subgraph(train).copy(), train


def _values(by_node: dict[int, float], nodes: tuple[int, ...]) -> Array:
    return np.array([by_node[node] for node in nodes], dtype=float)


def _similarity(network: nx.Graph, train: tuple[int, ...], ends: tuple[int, ...]) -> Array:
    """The heat kernel at unit diagonal, sharpened, as a distribution for each end group, averaged."""
    place = {node: n for n, node in enumerate(network)}
    rates, modes = np.linalg.eigh(nx.normalized_laplacian_matrix(network).toarray())
    kernel = (modes * np.exp(-DIFFUSION * rates)) @ modes.T
    kernel /= np.sqrt(np.outer(kernel.diagonal(), kernel.diagonal()))
    near = kernel[np.ix_([place[group] for group in train], [place[group] for group in ends])]
    near = np.where(near > 1e-12, near, 0) ** SHARPNESS
    near = near[:, near.any(0)]
    return (near / near.sum(0)).mean(1) if near.size else np.ones(len(train))


def _why_uniform(network: nx.Graph, options: Groups) -> str:
    if len(network) <= 2:
        cause = "two groups or fewer leave none in between"
    elif nx.density(network) in (0, 1):
        cause = "every group is linked to every other" if network.edges else "the groups have no links"
    else:
        cause = f"the training groups all have the same {options.prior}"
    return f"The prior is uniform because {cause}."
