"""The controls and panels of the Graph page."""

from contextlib import suppress
from html import escape
from typing import get_args

import numpy as np
import pandas as pd
import streamlit as st

from dro.data.uploads import borrowed
from dro.errors import UserError
from dro.experiment import Prior
from dro.figures.network import scale_colours
from dro.figures.text import plain
from dro.groups.atlas import Atlas
from dro.groups.graphs import from_names, read_edges
from dro.runs import drafts
from dro.runs.records import State
from dro.runs.store import find_run
from dro.runs.views.comparisons import compare
from dro.runs.views.learning import final_weights
from dro.runs.views.results import Results, results_of
from dro.ui import domains, draft
from dro.ui.shell import csv_button, say, told

COLOURINGS = ("Centrality", "Hops from training", "Learned weight", "Test score", "Group")
MOST_EDITED = 5_000


def prior_controls(atlas: Atlas) -> None:
    groups = atlas.options
    sources = (
        ["The data set's own"] * bool(atlas.own_map) + ["Learned from inputs"] * bool(atlas.study) + ["Your edges"]
    )
    source = sources[-1] if groups.edges is not None else "Learned from inputs" if groups.neighbours else sources[0]

    def switch(new: str) -> None:
        learned = 3 if new == "Learned from inputs" and atlas.own_map else None
        key = f"own edges {drafts.get_key(draft.current())} {atlas.graph.names}"
        if groups.edges is not None:
            st.session_state[key] = groups.edges
        edges = st.session_state.get(key, atlas.graph.named_edges) if new == "Your edges" else None
        draft.edit(groups={"neighbours": learned, "edges": edges})

    draft.control(
        st.selectbox,
        "Graph",
        "graph source",
        source if source in sources else sources[0],
        switch,
        options=sources,
        help="Where the links come from.",
    )
    draft.field(
        st.selectbox,
        "Prior",
        "groups.prior",
        options=get_args(Prior),
        format_func=str.capitalize,
        help="What makes a group central.",
    )
    scopes = {"full": "Full graph", "partial": "Training groups only"}
    held_out = bool(atlas.sides[0][1])
    draft.control(
        st.selectbox,
        "Paths in",
        "scope",
        groups.scope if held_out else "partial",
        lambda scope: draft.edit(groups={"scope": scope}),
        options=list(scopes),
        format_func=scopes.get,
        disabled=not held_out,
        help="The full graph uses where held-out groups lie, never their outcomes.",
    )
    draft.field(
        st.number_input,
        "Temperature",
        "groups.temperature",
        min_value=1e-6,
        step=1.0,
        format="%g",
        disabled=groups.prior == "similarity",
        help="Higher spreads the prior over more groups.",
    )


def colour_values(atlas: Atlas, table: pd.DataFrame, colouring: str, fold: int) -> pd.Series | None:
    """One value a group, NaN where it has none; None for the groups' own colours."""
    if colouring in ("Centrality", "Hops from training"):
        return table["centrality" if colouring == "Centrality" else "hops"]
    if colouring == "Group":
        return None
    if (results := _matching_results(atlas)) is None:
        st.caption("Train these groups first: this colour comes from the run that Results shows.")
        return table["prior"] * np.nan
    if colouring == "Test score":
        name = "graph_dro" if "graph_dro" in results.chosen else results.best
        st.caption(plain(f"{results.chosen[name].label}, in the run “{results.run.name}”."))
        return pd.Series(compare(results).by_group[name].scores)
    weights = final_weights(results, min(fold, len(results.folds) - 1)).drop(columns="Prior", errors="ignore")
    st.caption(
        plain(f"{weights.columns[-1]}, in the run “{results.run.name}”.")
        if weights.shape[1]
        else "That run learned no group weights."
    )
    return table["group"].map(weights.iloc[:, -1]) if weights.shape[1] else table["prior"] * np.nan


def legend(values: pd.Series | None, colouring: str) -> None:
    known = pd.Series(dtype=float) if values is None else values[np.isfinite(values)]
    gradient = f'<i style="background:linear-gradient(90deg,{",".join(scale_colours())})"></i>'
    scale = (
        f"· {escape(colouring)}: {known.min():.3g} {gradient} {known.max():.3g} (grey: no value)" if len(known) else ""
    )
    st.html(f'<div class="scale">● trains, sized by prior · ■ held out {scale}</div>')


def group_panel(atlas: Atlas, table: pd.DataFrame, group: int, paths: list[list[int]]) -> None:
    names, row = atlas.graph.names, table.iloc[group]
    say(names[group], "title")
    if row["trains"]:
        st.write(f"Trains, with {row['prior']:.1%} of the prior. Its {atlas.options.prior} is {row['centrality']:.3g}.")
    else:
        st.write(
            "Held out, "
            + (
                f"{row['hops']:.0f} from training by the shortest path."
                if np.isfinite(row["hops"])
                else "with no path to training."
            )
        )
    if atlas.study:
        profile = domains.described(atlas.study.table, atlas.study.grouping).iloc[group]
        st.text(f"{profile['rows']:,} rows; {profile['outcome']}; {profile['profile']}.")
    held, each_in_turn = set(draft.current().split.test_groups), draft.current().split.leave_one_group_out
    st.button(
        "Move to training" if names[group] in held else "Move to test",
        on_click=draft.edit,
        kwargs={"split": {"test_groups": [name for name in names if name in held ^ {names[group]}]}},
        disabled=len(held ^ {names[group]}) == len(names) or each_in_turn,
        help="Each group is tested in turn. Change that on Domains." if each_in_turn else "The prior follows at once.",
    )
    st.caption("Shortest paths through it, in orange:" if paths else "No shortest path that counts runs through it.")
    if paths:
        st.container(height=150, border=False).text(
            "\n".join(" → ".join(names[step] for step in path) for path in paths)
        )


def edge_editor(atlas: Atlas) -> None:
    names, edges = (atlas.graph.names, pd.DataFrame(atlas.graph.named_edges, columns=["source", "target"], dtype="str"))
    left, right = st.columns(2)
    with right:
        key = f"edge file {st.session_state.get('edge uploads', 0)}"
        st.file_uploader(
            "Upload an edge list",
            key=key,
            on_change=told()(_upload),
            args=(key, names),
            help="A table with the columns source and target.",
        )
        csv_button("Download these edges", lambda: edges, "edges.csv")
        if atlas.study and atlas.options.edges is None and (atlas.options.neighbours or not atlas.own_map):
            draft.field(
                st.number_input,
                "Neighbours",
                "groups.neighbours",
                min_value=1,
                max_value=10,
                placeholder="2, or 3 from six groups",
                help="How many alike groups each is linked to.",
            )
    if len(edges) > MOST_EDITED:
        left.caption(f"{len(edges):,} edges are too many to edit here. Download, edit and upload them.")
        return
    column = st.column_config.SelectboxColumn(options=list(names), required=True)
    with left.form(f"edges {hash(atlas.graph)}", border=False):
        edited = st.data_editor(
            edges, num_rows="dynamic", hide_index=True, height=280, column_config={"source": column, "target": column}
        )
        if st.form_submit_button("Use these edges", help="Replaces the graph."):
            draft.edit(groups={"edges": edited.dropna().to_numpy().tolist()})
            st.rerun()


def _upload(key: str, names: tuple[str, ...]) -> None:
    if file := st.session_state[key]:
        st.session_state["edge uploads"] = st.session_state.get("edge uploads", 0) + 1
        with borrowed(file.getbuffer()) as path:
            edges = from_names(names, read_edges(path, file.name))
        draft.edit(groups={"edges": [(names[a], names[b]) for a, b in edges]})


def _matching_results(atlas: Atlas) -> Results | None:
    with suppress(UserError):
        run = find_run(st.session_state.get("run", ""))
        same = run.record.groups == atlas.graph.names and run.record.experiment.data == draft.current().data
        if same and run.status.state == State.FINISHED:
            return results_of(run)
    return None
