"""How are the groups related, and which are central?"""

import numpy as np
import streamlit as st

from dro.data.catalogue import DATASETS
from dro.evaluation.narrative import join_names
from dro.figures.network import MOST_EDGES, network
from dro.groups.atlas import atlas_of
from dro.groups.priors import edges_on
from dro.ui import draft, graph, offline, shell
from dro.ui import network as component

draft.render_heading("Graph", "How are the groups related, and which are central?")
experiment = draft.current()
if experiment.data.source not in DATASETS or not DATASETS[experiment.data.source].map:
    offline.require(experiment.data.source)
if experiment.groups.edges is not None:
    st.button(
        "Discard my edges",
        type="tertiary",
        on_click=draft.edit,
        kwargs={"groups": {"edges": None}},
        help="Goes back to the default graph.",
    )
atlas = atlas_of(experiment)
names = atlas.graph.names

with st.container(horizontal=True):
    graph.prior_controls(atlas)
    colouring = st.selectbox(
        "Colour", graph.COLOURINGS, key="colouring", persist_state="session", help="What a node's colour shows."
    )
    fold = 0
    if experiment.split.leave_one_group_out:
        fold = st.selectbox(
            "Held out", range(len(names)), format_func=names.__getitem__, help="Each fold has its own prior."
        )

table, prior = atlas.table(fold), atlas.prior(fold)
clicked = st.session_state.get("clicked group")
group = names.index(clicked) if clicked in names else int(table["prior"].idxmax())
st.session_state["clicked group"] = names[group]  # It stays in view when the prior changes.
paths = atlas.paths(group, fold)

picture, panel = st.columns([5, 2])
with panel:
    graph.group_panel(atlas, table, group, paths)
    values = graph.colour_values(atlas, table, colouring, fold)
with picture:
    drawn = network(atlas.graph, table, values, group, edges_on(paths))
    component.show(drawn, lambda node: st.session_state.update({"clicked group": names[node]}))
    graph.legend(values, colouring)

unreachable = table["group"][np.isinf(table["hops"])].tolist()
said = [
    f"Click a node to see why it is central. The prior is worth {prior.effective_groups:.1f} equal groups, of "
    f"{table['trains'].sum()} that train.",
    prior.note,
    unreachable and f"Unreachable from training: {join_names(unreachable)}.",
    atlas.graph.origin,
    len(atlas.graph.edges) >= MOST_EDGES and f"A sample of the {len(atlas.graph.edges):,} links is drawn; all count.",
    not atlas.study and "Download the data set on the Data page to train on it.",
]
shell.notes([line for line in said if isinstance(line, str)], shown=6)
config = {
    "prior": st.column_config.ProgressColumn(format="percent", max_value=1),
    "centrality": st.column_config.NumberColumn(format="%.3f"),
}
shell.tabs(
    {
        "Prior": lambda: shell.table(table.sort_values("prior", ascending=False), column_config=config),
        "Edit the edges": lambda: graph.edge_editor(atlas),
    },
    "graph tabs",
)
