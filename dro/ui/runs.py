"""Starting runs, picking one, and watching it train."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st

from dro.errors import UserError
from dro.experiment import Experiment
from dro.figures.text import plain
from dro.runs.api import extra_is_ready
from dro.runs.progress import progress
from dro.runs.records import State
from dro.runs.store import Run, all_runs
from dro.ui import draft
from dro.ui.shell import plot, told

POLL_SECONDS = 0.25
CURVE_SECONDS = 1.0
"""Slower, because drawing takes the cores that train."""


def start(experiment: Experiment, page: str | None = None, **options: Any) -> None:
    """Queue a run. With `page`, go there and show it."""
    from dro.runs.submission import submit

    run = submit(experiment, **options)
    if page:
        st.session_state.run = run.id
        st.switch_page(f"pages/{page}.py", query_params={"run": run.id})


def listed() -> dict[str, tuple[Run, str]]:
    """By id, with a caption. An oracle's runs appear on the Papers page only."""
    labels = {run: run.label for run in all_runs()}
    return {
        run.id: (run, f"{label['name']} · {run.created:%d %b %H:%M:%S} · {run.id[-4:]}")
        for run, label in labels.items()
        if not label.get("oracle")
    }


def pick() -> Run:
    """The run in the address, or the one last shown, or the newest. Stops the page if there is none."""
    runs = listed()
    if not runs:
        st.info("Nothing has been trained yet. Pick a card on the Start page, or press Train on the Train page.")
        st.page_link("pages/start.py", label="Go to Start")
        st.stop()
    wanted = (st.query_params.get("run"), st.session_state.get("run"), next(iter(runs)))
    chosen = next(key for key in wanted if key in runs)
    st.session_state.run = st.query_params["run"] = chosen
    draft.control(
        st.selectbox,
        "Run",
        "run picker",
        chosen,
        lambda new: st.query_params.update(run=new),
        options=list(runs),
        format_func=lambda key: runs[key][1],
        label_visibility="collapsed",
        help="Every earlier run is kept.",
    )
    return runs[chosen][0]


def note_if_outdated(run: Run) -> None:
    if changed := list(draft.current().pinned().differences(run.record.experiment)):
        if "data.upload" in changed and "data.source" not in changed:
            name = run.record.experiment.data.source
            st.warning(plain(f"These results are of another version of “{name}” than the one that is chosen now."))
            return
        keys = ", ".join(key.partition(".")[2].replace("_", " ") for key in changed[:4])
        what = "another data set is chosen" if "data.source" in changed else f"they differ in {keys}"
        st.caption(f"The choices on the other pages no longer match this run: {plain(what)}.")


def watch(run: Run, *, curves: bool = True, stacks: bool = False) -> bool:
    """Whether the run has finished. Until then shows its progress or, once it has stopped, why."""
    status = run.status
    if status.active:
        _progress(run, len(run.finished_stacks()) if stacks else None)
        if curves:
            _curves(run)
    elif status.state != State.FINISHED:
        _offer_resume(run, f"This run {'failed' if status.state == State.FAILED else 'was cancelled'}. {status.cause}")
    return status.state == State.FINISHED


@contextmanager
def repairable(run: Run) -> Iterator[None]:
    """If a finished run's files turn out to be damaged, stops the page and offers to train them again."""
    try:
        yield
    except UserError as error:
        _offer_resume(run, str(error))
        st.stop()


def _offer_resume(run: Run, why: str) -> None:
    from dro.runs.submission import resume

    st.warning(plain(why))
    st.button("Resume", key=f"resume {run.id}", on_click=told()(resume), args=(run,), help="Whole models are kept.")


@st.fragment(run_every=POLL_SECONDS)
def _progress(run: Run, stacks: int | None) -> None:
    """Redraws the page when the run ends, or when it has more than `stacks` stacks to show."""
    status = run.status
    if not status.active or (stacks is not None and len(run.finished_stacks()) >= max(stacks + 1, stacks * 1.3)):
        st.rerun()
    try:
        found, record = progress(run), run.record
        device = f" on the {run.plan.device_name}" if run.planned else ""
    except UserError:  # Deleted in another tab.
        return
    left = "" if found.seconds_left is None else f", {duration(found.seconds_left)} left"
    doing = "Waiting to train" if status.state == State.QUEUED else "Training"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(found.done, f"{plain(run.name)}: {doing.lower()} {record.models:,} models{device}{left}")
        st.button(
            "Cancel", key=f"cancel {run.id}", on_click=told()(run.cancel), help="Stops the run; it can be resumed."
        )


@st.fragment(run_every=CURVE_SECONDS)
def _curves(run: Run) -> None:
    import pandas as pd

    from dro.evaluation.scores import METRIC_NAMES
    from dro.figures.lines import by_objective

    with suppress(UserError):  # Deleted in another tab.
        if curves := progress(run).curves:
            metric, selection = run.record.metric, run.record.experiment.training.selection.replace("_", " ")
            title = f"validation {METRIC_NAMES[metric]} ({selection})"
            plot(by_objective(pd.DataFrame(curves).abs(), "Checkpoint", metric, title, 300), f"curves {run.id}")


def await_extra(run: Run, name: str, message: str) -> bool:
    """Whether one of the files that follow a run's results is there. If not, the page redraws when it is."""
    try:
        ready = extra_is_ready(run, name)
    except UserError as error:
        _offer_resume(run, str(error))
        return False
    if not ready:
        _await(run, name, message)
    return ready


@st.fragment(run_every=2 * POLL_SECONDS)
def _await(run: Run, name: str, message: str) -> None:
    if (run.folder / name).exists() or not run.ticket.exists():
        st.rerun()
    st.caption(message)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"about {max(1, round(seconds))} s"
    return f"about {seconds / 60:.0f} min" if seconds < 5_400 else f"about {seconds / 3_600:.1f} h"
