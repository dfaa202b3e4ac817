"""The group graph as a pyvis network."""

from collections import Counter
from functools import lru_cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale
from pyvis.network import Network

from dro.data.inputs import Array
from dro.figures.style import GREY, ORANGE, faded, group_colour
from dro.groups.graphs import Graph

MOST_EDGES = 1_200
MOST_LABELS = 70
SCALE = "Viridis"


def network(
    graph: Graph, table: pd.DataFrame, values: pd.Series | None, selected: int | None, paths: Counter[tuple[int, int]]
) -> dict[str, Any]:
    """Nodes and edges for vis-network, which draws labels on a canvas and sets titles as plain text.

    Size is the prior, training groups are discs and test groups squares. Colour follows `values`, or else is
    the group's own. `paths` counts the shortest paths on each edge to be highlighted.
    """
    places, count = _layout(graph, bool(graph.positions)), len(graph.names)
    colours = _colours(values) if values is not None else [group_colour(place) for place in range(count)]
    heaviest = table["prior"][table["trains"]].nlargest(12).index
    labelled = {*(table.index if count <= MOST_LABELS else heaviest), selected}
    drawn = Network(directed=True)  # Undirected, pyvis searches every edge each time that one is added.
    for row in table.sort_values(["trains", "prior"]).itertuples():  # The heaviest last, and so on top.
        place, name = row.Index, graph.names[row.Index]
        drawn.add_node(
            place,
            label=(name if len(name) <= 26 else f"{name[:13]}…{name[-12:]}") if place in labelled else " ",
            title=f"{name}\n{f'trains, prior {row.prior:.1%}' if row.trains else 'held out'}",
            shape="dot" if row.trains else "square",
            size=(7 + 19 * float(np.sqrt(row.prior / table["prior"].max())))
            * (1 if count <= 100 or row.prior > 1 / 50 else 0.6),
            color={"background": colours[place], "border": ORANGE if place == selected else GREY},
            borderWidth=4 if place == selected else 1,
            x=float(places[place, 0]),
            y=float(places[place, 1]),
        )
    for a, b in dict.fromkeys([*_readable_edges(graph), *paths]):
        on_path = paths[a, b] / max(paths.values(), default=1)
        ink = 1 if len(graph.edges) < 200 else 0.4
        colour = faded(ORANGE, max(ink, on_path)) if on_path else faded(GREY, ink / 2)
        drawn.add_edge(a, b, arrows="", color=colour, width=2 * ink + 4 * on_path if on_path else 1)
    return {"nodes": drawn.nodes, "edges": drawn.edges}


def scale_colours() -> list[str]:
    return list(sample_colorscale(SCALE, 6))


def _colours(values: pd.Series) -> list[str]:
    known = values[np.isfinite(values)]
    shares = (known - known.min()) / ((known.max() - known.min()) or 1)
    colours = dict(zip(known.index, sample_colorscale(SCALE, shares.tolist()), strict=True))
    return [colours.get(place, faded(GREY, 0.25)) for place in values.index]


@lru_cache(4)
def _readable_edges(graph: Graph) -> list[tuple[int, int]]:
    """All of them, or of a dense graph an even sample."""
    return list(graph.edges[:: len(graph.edges) // MOST_EDGES + 1])


@lru_cache(4)
def _layout(graph: Graph, on_a_map: bool) -> Array:
    """`[groups, 2]` in pixels, the same every time."""
    if on_a_map:
        places = np.array([graph.positions[name] for name in graph.names]) * (1, -1)
        return np.asarray((places - places.mean(0)) * 860 / (np.ptp(places[:, 0]) or 1))
    whole = graph.network
    if len(whole) <= 100:
        # Parts that are not connected are placed as if a little further apart than any others.
        lengths = dict(nx.shortest_path_length(whole))
        far = 1 + max(max(row.values()) for row in lengths.values())
        distances = {a: {b: lengths[a].get(b, far) for b in whole} for a in whole}
        jitter = np.random.default_rng(0).normal(0, 0.05, (len(whole), 2))  # Twins would start on one spot.
        start = {node: place + jitter[node] for node, place in nx.spectral_layout(whole).items()}
        found = nx.kamada_kawai_layout(whole, distances, start)
    else:
        found = nx.spring_layout(whole, pos=nx.spectral_layout(whole), iterations=20, seed=0, method="force")
    places = np.array([found[place] for place in range(len(whole))])
    places = (places - places.mean(0)) @ np.linalg.eigh(places.T @ places)[1][:, ::-1]  # Longest side across.
    return np.asarray(places / np.maximum(np.abs(places).max(0), 0.3) * (380, 215))
