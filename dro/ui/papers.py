"""The sections of the Papers page."""

import streamlit as st

from dro.data.catalogue import DATASETS
from dro.experiment import Experiment, preset
from dro.figures.groups import cluster_map
from dro.figures.sweeps import against_parameter
from dro.groups.study import study_of
from dro.runs.planning import estimate
from dro.runs.store import latest_of
from dro.runs.submission import delete_runs
from dro.runs.views import papers
from dro.runs.views.results import Results, results_of
from dro.runs.views.sweeps import sweep_table
from dro.ui import domains, offline, runs
from dro.ui.shell import plot, say, words_table


def diagnosis(recipe: str, *, figure: bool) -> None:
    st.write(
        "Tang, Cui, Wang, Xiang and Li (2024): trained on DDXPlus patients aged 0 to 40, tested on those aged 41 "
        "to 109, "
        "with alpha from 0.05 to 1 and eps 0.01. The patients are synthetic."
    )
    oracle = st.toggle(
        "Oracle: choose on test rows, as the paper does",
        key="oracle",
        persist_state="session",
        help="Picks each model's checkpoint, and the table's alpha, by test accuracy, which flatters every method.",
    )
    if oracle:
        st.warning(
            "Oracle: these figures were chosen in sight of the test rows, so they overstate what a new patient "
            "would get."
        )
    found = _results({"Diagnosis paper": papers.diagnosis_experiment(recipe)}, oracle=oracle, partial=figure)
    results = found.get("Diagnosis paper")
    if results and not results.run.status.active:
        claims = papers.diagnosis_claims(results)
        say(papers.diagnosis_sentence(claims), "verdict")
    else:
        claims = None
    left, right = st.columns([3, 2] if figure else 2)
    with right if figure else left:
        words_table(papers.diagnosis_table(results if claims is not None else None).reset_index())
        st.caption("Table 1: mean ± standard deviation over five seeds. The paper does not tabulate Figure 1's points.")
    if figure and results and "alpha" in sweep_table(results, single_seeds=True):
        with left:
            drawn = against_parameter(sweep_table(results, single_seeds=True), "alpha", "overall", "accuracy")
            plot(
                drawn.update_traces(name="Chosen by the oracle", selector={"name": "Chosen on validation"})
                if oracle
                else drawn,
                "figure 1",
            )
    if claims is not None:
        words_table(claims)


def graph_figure() -> None:
    st.write(
        "The graph paper's Figure 1 draws the DG groups. These are its own points: each colour is a group, with "
        "one cloud a class."
    )
    missing = [name for name in ("dg15", "dg60") if DATASETS[name].missing]
    if missing:
        offline.download_button("Download and draw", missing, "dg", type="primary")
        return
    for name, column in zip(("dg15", "dg60"), st.columns(2), strict=True):
        study = study_of(preset(name).experiment)
        points, names = domains.map_points(study.table, study.table.features, True), study.grouping.names
        with column:
            say(DATASETS[name].title, "title")
            plot(cluster_map(points, study.grouping.ids[points.index], names), name)
            train, test = study.sides[0]
            st.caption(
                f"{len(study.graph.edges)} links. Groups {', '.join(names[n] for n in train)} train, and "
                f"{len(test)} are tested."
            )


def graph_table(number: int, recipe: str) -> None:
    what = {
        1: "accuracy in per cent on DG-15 and DG-60",
        2: "MSE on TPT-48, north to south, by hops from training",
        3: "the partial against the full graph",
    }
    st.write(
        f"Graph-Relational Distributionally Robust Optimization (2022), Table {number}: {what[number]}. Means over "
        "test groups and five seeds."
    )
    keys = {
        f"Graph paper: {benchmark}, {scope} graph": (benchmark, scope)
        for benchmark, scope in papers.GRAPH_TABLES[number]
    }
    found = _results({name: papers.graph_experiment(*key, recipe) for name, key in keys.items()})
    finished = {keys[name]: results for name, results in found.items()}
    if finished:
        say(papers.graph_sentence(finished), "verdict")
    words_table(papers.graph_table(number, finished).rename_axis("").reset_index())
    st.caption(
        f"{papers.SCALE_NOTE * (number > 1)} Our tau of 0.05 comes from an early trial that saw these test groups."
    )


def _results(experiments: dict[str, Experiment], *, oracle: bool = False, partial: bool = False) -> dict[str, Results]:
    """The finished runs' results, or with `partial` whatever is stored; and one button to run the rest."""
    found = dict(zip(experiments, latest_of(list(experiments.values()), oracle=oracle), strict=True))
    wanted = {name: experiments[name] for name, run in found.items() if run is None}
    sources = sorted({each.data.source for each in wanted.values() if DATASETS[each.data.source].missing})
    if sources:
        offline.download_button("Download the data", sources, "paper data", type="primary")
    elif wanted:
        models, seconds = map(sum, zip(*(estimate(study_of(each)) for each in wanted.values()), strict=True))
        if st.button(
            f"Run it: {models} models, {runs.duration(seconds)} on the CPU",
            type="primary",
            help="Trains in the background.",
        ):
            for name, each in wanted.items():
                runs.start(each, name=f"{name}, {each.training.recipe} recipe", oracle=oracle)
            st.rerun()
    elif oracle:
        st.button(
            "Delete the oracle's run",
            on_click=delete_runs,
            args=(list(found.values()),),
            help="No other page lists it.",
        )
    shown = {
        name: run for name, run in found.items() if run and (runs.watch(run, curves=False, stacks=partial) or partial)
    }
    stored = {name: results_of(run) for name, run in shown.items() if run.finished_stacks()}
    return {name: results for name, results in stored.items() if results.settings}
