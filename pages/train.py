"""Which objectives, alpha and eps?"""

import streamlit as st

from dro.figures.text import plain
from dro.groups.study import study_of
from dro.runs.launch import automatic_device
from dro.runs.planning import estimate
from dro.runs.store import queued_runs
from dro.runs.views.sweeps import search
from dro.ui import draft, offline, runs, shell, train
from dro.ui.results.manage import experiment_button

draft.render_heading("Train", "Which objectives, alpha and eps?")
experiment = draft.current()
offline.require(experiment.data.source)
study = study_of(experiment)

choices, actions = st.columns([3, 2], gap="large")
with choices:
    train.objectives(study)
    train.parameters(study)
    with st.container(horizontal=True):
        draft.field(
            st.number_input,
            "Seeds",
            "training.seeds",
            min_value=1,
            max_value=100,
            help="Models for each setting; a verdict needs several.",
        )
        recipes = (
            ["default", "paper"]
            if study.table.source.paper_recipe or experiment.training.recipe == "paper"
            else ["default"]
        )
        draft.field(
            st.selectbox,
            "Recipe",
            "training.recipe",
            options=recipes,
            help="Ours is quick; the paper's is as published.",
        )
    with st.expander("Expert settings"):
        train.expert(study)

with actions, st.container(border=True), shell.explained():
    study.check()
    models, seconds = estimate(study)
    wanted = experiment.training.device
    device = (automatic_device() or "best device found") if wanted == "auto" else wanted.upper()
    st.markdown(
        plain(
            f"{len(study.table.frame):,} rows of {experiment.data.source}, {len(study.grouping.names):,} groups, "
            f"predicting {', '.join(study.table.targets)}."
        )
    )
    st.markdown(f"**{models:,} models** on the {device}: {runs.duration(seconds)} at this CPU's speed.")
    scheduler = st.session_state.get("scheduler", "").strip() or None
    if st.button("Train", type="primary", width="stretch", help="Runs in the background; you can close this tab."):
        runs.start(experiment, "results", scheduler=scheduler)
    with shell.explained():
        sweep, how = search(study), "Sweeps every objective that applies, and chooses on validation rows."
        if st.button("Find the best for me", width="stretch", help=how):
            runs.start(sweep, "results", scheduler=scheduler, name="Search for the best")
        models, seconds = estimate(study_of(sweep))
        st.caption(f"That search trains {models:,} models: {runs.duration(seconds)}.")
    experiment_button(experiment.to_toml())

if queue := [run for run in queued_runs() if run.status.active]:
    st.subheader("Queue")
    for place, run in enumerate(queue):
        runs.watch(run, curves=place == 0)
