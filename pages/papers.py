"""Do the published results hold?"""

from functools import partial

import streamlit as st

from dro.ui import papers, shell

RECIPES = {"default": "Our recipe", "paper": "The paper's recipe"}

with st.container(horizontal=True, vertical_alignment="center"):
    shell.heading("Papers", "Do the published results hold?")
    recipe = st.segmented_control(
        "Recipe",
        list(RECIPES),
        default="default",
        required=True,
        format_func=RECIPES.__getitem__,
        key="paper recipe",
        persist_state="session",
        label_visibility="collapsed",
        help="Ours takes seconds; the papers' own take minutes to hours.",
    )
shell.tabs(
    {
        "Diagnosis: Figure 1": partial(papers.diagnosis, recipe, figure=True),
        "Diagnosis: Table 1": partial(papers.diagnosis, recipe, figure=False),
        "Graph: Figure 1": papers.graph_figure,
        **{f"Graph: Table {number}": partial(papers.graph_table, number, recipe) for number in (1, 2, 3)},
    },
    "paper tabs",
)
