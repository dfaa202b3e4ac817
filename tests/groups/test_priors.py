from collections import Counter
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dro.errors import UserError
from dro.experiment import Groups, preset
from dro.groups import graphs
from dro.groups.atlas import atlas_of
from dro.groups.graphs import Graph, from_names, read_edges
from dro.groups.grouping import Grouping
from dro.groups.priors import hops, paths_through, prior_of
from dro.groups.study import study_of

NAMES = tuple("abcdef")
PRIORS = ["betweenness", "degree", "closeness", "similarity"]
LINE = Graph(NAMES, tuple(pairwise(range(6))), "")
small_graphs = st.sets(st.sampled_from(list(combinations(range(6), 2)))).map(
    lambda edges: Graph(NAMES, tuple(sorted(edges)), "")
)


def shortest_paths(graph, nodes, source, target):
    """By trying every sequence of nodes, shortest first."""
    for length in range(len(nodes) - 1):
        paths = [(source, *middle, target) for middle in permutations(set(nodes) - {source, target}, length)]
        if found := [path for path in paths if all(tuple(sorted(step)) in graph.edges for step in pairwise(path))]:
            return found
    return []


@given(small_graphs, st.integers(2, 5), st.sampled_from(["full", "partial"]))
def test_betweenness_is_a_brute_force_count(graph, training, scope):
    train, test, options = tuple(range(training)), tuple(range(training, 6)), Groups(scope=scope)
    nodes, ends, counts = *((range(6), test) if scope == "full" else (train, train)), Counter()
    for source, target in product(train, ends):
        for path in (paths := shortest_paths(graph, nodes, source, target) if source != target else []):
            counts.update(dict.fromkeys(path[1:-1], 1 / len(paths)))
    expected, prior = np.array([counts[node] for node in train]), prior_of(graph, train, test, options)
    assert prior.centrality[:training] == pytest.approx(expected)
    assert prior.weights[:training] == pytest.approx(np.exp(expected) / np.exp(expected).sum())
    shown = paths_through(graph, 0, train, test, options)
    assert bool(shown) == bool(expected[0])
    assert all(0 in path[1:-1] and tuple(path) in shortest_paths(graph, nodes, path[0], path[-1]) for path in shown)


@given(small_graphs)
def test_degree_and_closeness_are_brute_force_counts(graph):
    everyone = tuple(range(6))
    degree, closeness = (
        prior_of(graph, everyone, (), Groups(prior=name)).centrality for name in ("degree", "closeness")
    )
    for node in everyone:
        lengths = [
            len(paths[0]) - 1
            for other in everyone
            if other != node and (paths := shortest_paths(graph, everyone, node, other))
        ]
        assert degree[node] == lengths.count(1)
        assert closeness[node] == pytest.approx(len(lengths) ** 2 / 5 / (sum(lengths) or 1))


@given(small_graphs, st.sampled_from(PRIORS), st.integers(1, 6))
def test_every_prior_is_a_distribution_over_the_training_groups(graph, name, training):
    weights = prior_of(graph, tuple(range(training)), tuple(range(training, 6)), Groups(prior=name)).weights
    assert weights[:training].sum() == pytest.approx(1) and (weights >= 0).all() and not weights[training:].any()


def test_the_published_centralities_of_dg15(downloaded):
    downloaded("dg15")
    centrality = study_of(preset("dg15").experiment).prior(0).centrality
    assert centrality[[0, 12, 3, 4, 14, 8]] == pytest.approx([0, 7.189, 2.277, 4.661, 5.795, 7.444], abs=1e-3)


def test_the_states_can_be_explored_without_a_download():
    north, east = (
        atlas_of(preset(f"tpt48-{way}").experiment).table(0).set_index("group") for way in ("north-south", "east-west")
    )
    assert north["centrality"][["PA", "NY"]].round().tolist() == [196, 144]
    assert [table["hops"].clip(upper=3).value_counts().sort_index().tolist() for table in (north, east)] == [
        [24, 10, 6, 8],
        [24, 8, 7, 9],
    ]


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(
    ("count", "edges", "why"),
    [(4, tuple(combinations(range(4), 2)), "every other"), (4, (), "no links"), (2, ((0, 1),), "two groups")],
)
def test_a_graph_without_a_centre_gives_a_uniform_prior_and_says_why(name, count, edges, why):
    prior = prior_of(Graph(NAMES[:count], edges, ""), tuple(range(count)), (), Groups(prior=name))
    assert prior.weights == pytest.approx(np.full(count, 1 / count)) and why in prior.note


@pytest.mark.parametrize("name", ["degree", "closeness"])
def test_degree_and_closeness_are_visibly_not_uniform(name):
    weights = prior_of(LINE, tuple(range(6)), (), Groups(prior=name)).weights
    assert weights[2] > 3 * weights[0]


def test_the_similarity_prior_leans_towards_the_test_group():
    assert (np.diff(prior_of(LINE, (0, 1, 2, 3, 4), (5,), Groups(prior="similarity")).weights[:5]) > 0).all()


def test_self_loops_repeats_and_unreachable_groups():
    graph = Graph(NAMES[:4], from_names(NAMES, [("a", "b"), ("B", "a"), ("c", "c"), ("b", "c")]), "")
    assert graph.edges == ((0, 1), (1, 2)) and hops(graph, (0,)).tolist() == [0, 1, 2, np.inf]


def test_an_edge_to_an_unknown_group_is_named():
    with pytest.raises(UserError, match="'Atlantis'"):
        from_names(NAMES, [("a", "Atlantis")])


def test_an_edge_list_is_read_like_any_table(tmp_path):
    (tmp_path / "e.csv").write_text("Target;Source\n 007 ;NA\n\n1;2\n", encoding="utf-16")
    assert read_edges(tmp_path / "e.csv") == [("NA", "007"), ("2", "1")]


@settings(max_examples=150)
@given(st.text('ab,,,\n\n"; x', max_size=25))
def test_any_edge_list_gives_edges_or_a_message(tmp_path_factory, body):
    (path := tmp_path_factory.mktemp("fuzz") / "e.csv").write_text(f"source,target\n{body}")
    try:
        assert set(from_names(NAMES, read_edges(path))) <= {(0, 1)}
    except UserError as error:
        assert len(str(error)) > 15


def test_a_learned_graph_links_alike_groups_and_stays_in_one_piece():
    ids = np.arange(1_200) % 6
    frame = pd.DataFrame(
        {"x": np.array([0, 1, 2.5, 50, 51, 52.5])[ids] + np.random.default_rng(0).normal(0, 0.1, 1_200)}
    )
    assert graphs.learned(frame, ("x",), Grouping(ids, NAMES), neighbours=1).edges == LINE.edges


def test_the_simulated_domains_get_a_prior_that_is_not_uniform():
    study = study_of(preset("ddxplus-simulated").experiment)
    assert study.prior(0).effective_groups < 5 and "never an outcome" in study.graph.origin
