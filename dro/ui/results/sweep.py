"""Scores across a sweep's settings, and across levels of label noise."""

import streamlit as st

from dro.evaluation.scores import METRIC_NAMES
from dro.figures import lines, sweeps
from dro.objectives.catalogue import OBJECTIVES
from dro.runs.store import latest_of
from dro.runs.views import noise
from dro.runs.views.results import Results
from dro.runs.views.sweeps import sweep_table, swept_parameters
from dro.ui import runs
from dro.ui.shell import csv_button, plot


def show(results: Results, *, finished: bool = True) -> None:
    table, metric = sweep_table(results), results.material.metric
    with st.container(horizontal=True):
        score = _score("sweep")
        parameters = [name for name in swept_parameters(results) if name in table.columns]
        parameter = st.selectbox("Against", parameters, help="A parameter with several values.") if parameters else None
    left, right = st.columns(2)
    with left:
        if parameter:
            plot(sweeps.against_parameter(table, parameter, score, metric), "sweep")
            st.caption("Bands are one standard deviation over seeds.")
        elif finished:
            st.info("Give a parameter several values on the Train page to see the score against it.")
    with right:
        plot(sweeps.trade_off(table, metric), "trade-off")
        st.caption("These are test scores, to look at and not to choose by.")
    if {"alpha", "eps"} <= set(parameters):
        mapped = [name for name in table["name"].unique() if "eps" in OBJECTIVES[name].parameters]
        for name, column in zip(mapped, st.columns(2), strict=False):
            with column:
                st.markdown(f"**{OBJECTIVES[name].label}**")
                plot(sweeps.heat_map(table, name, score, metric), f"heat {name}")
    if finished:
        csv_button("Download every setting", lambda: table.drop(columns="name"), f"settings-{results.run.id}.csv")


def label_noise(results: Results) -> None:
    experiments, metric = noise.at_each_level(results.run.record.experiment), results.material.metric
    found = dict(zip(experiments, latest_of(list(experiments.values())), strict=True))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        score, missing = _score("noise"), [level for level, run in found.items() if run is None]
        if missing and st.button(
            f"Train {len(missing)} more levels of noise", help="One run for each share of wrong labels."
        ):
            for level in missing:
                runs.start(experiments[level], name=f"{results.run.name}, {level:.0%} wrong labels")
            st.rerun()
    finished = {level: run for level, run in found.items() if run and runs.watch(run, curves=False)}
    title = f"{sweeps.SCORES[score]} test {METRIC_NAMES[metric]}"
    figure = lines.by_objective(noise.scores(finished, score), "Wrong training labels", metric, title)
    plot(figure.update_xaxes(type="category"), "noise")


def _score(place: str) -> str:
    names = {key: words.capitalize() for key, words in reversed(sweeps.SCORES.items())}
    return st.selectbox(
        "Score",
        list(names),
        format_func=names.__getitem__,
        key=f"score {place}",
        help="Over all rows, or in the worst group.",
    )
