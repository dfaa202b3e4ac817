"""Comparing, naming, cloning, exporting and deleting runs."""

from typing import Any

import pandas as pd
import streamlit as st

from dro.evaluation.narrative import format_method
from dro.evaluation.scores import shown
from dro.figures.text import plain
from dro.objectives.catalogue import OBJECTIVES
from dro.runs.records import State
from dro.runs.store import Run
from dro.runs.submission import delete_runs
from dro.runs.views.results import Results
from dro.runs.views.summary import load_summary
from dro.ui import draft, runs
from dro.ui.shell import explained, notes, release_uploaded_files, say, table, told, words_table


def menu(run: Run) -> None:
    """Works on a damaged run too."""
    with st.popover("Manage", help="Rename, clone, export or delete this run."):
        draft.control(
            st.text_input, "Name", "run name", run.name, run.rename, help="Only the name of a run can change."
        )
        with explained():
            experiment = run.record.experiment
            if st.button("Clone", help="Copies its choices to the other pages, to change one thing."):
                draft.replace(experiment)
                st.switch_page("pages/train.py")
            experiment_button(experiment.to_toml())
        if st.checkbox(
            "I want to delete this run", key=f"sure {run.id}", help="Its rows go too, unless another run uses them."
        ):
            st.button("Delete for good", on_click=told()(_delete_run), args=(run,), help="This cannot be undone.")


def _delete_run(run: Run) -> None:
    delete_runs([run])
    release_uploaded_files()


def experiment_button(content: str) -> None:
    st.download_button(
        "Download the experiment",
        content,
        "experiment.toml",
        "application/toml",
        on_click="ignore",
        help="`dro run` repeats it from this file.",
    )


def details(results: Results) -> None:
    run, summary = results.run, results.run.summary
    rows = ", ".join(f"{count:,} {role}" for role, count in summary["rows"].items())
    st.write(
        f"{summary['models']:,} models of {summary['steps']:,} steps in {summary['train_seconds']:.1f} s on the "
        f"{run.plan.device_name}. Folds: {run.record.folds}. "
        f"Rows{', in one fold or another' * (run.record.folds > 1)}: {rows}."
    )
    if importance := load_summary(run)["importance"]:
        st.write("Inputs, by ERM's loss when each is shuffled. If one dominates, ask whether it is known beforehand.")
        column = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
        table(
            pd.DataFrame({"Input": list(importance), "Importance": importance.values()}),
            column_config={"Importance": column},
        )
    if results.excluded:
        table(pd.DataFrame({"Excluded": list(results.excluded), "Reason": results.excluded.values()}))
    notes([*run.record.notes, *run.plan.notes], shown=10)
    say(run.record.experiment.to_toml(), "file")
    st.caption(f"Run {run.id}; " + ", ".join(f"{name} {version}" for name, version in run.record.versions.items()))


def side_by_side(results: Results) -> None:
    others = {key: entry for key, entry in runs.listed().items() if key != results.run.id}
    if not others:
        st.info("There is no other run yet. Clone this one under Manage, change one thing, and train again.")
        return
    other = others[
        st.selectbox("Compare with", list(others), format_func=lambda key: others[key][1], help="Any other run.")
    ][0]
    differences = results.run.record.experiment.differences(other.record.experiment)
    if results.run.record.table != other.record.table:
        differences["(the rows)"] = (results.run.record.table[:8], other.record.table[:8])
    if differences:
        lines = [(key, *map(_setting_words, pair)) for key, pair in differences.items()]
        words_table(pd.DataFrame(lines, columns=["What differs", "This run", "The other"]))
    else:
        st.caption("The two experiments are the same.")
    for column, run in zip(st.columns(2), (results.run, other), strict=True):
        with column:
            say(run.name, "title")
            if (state := run.status.state) != State.FINISHED:
                st.caption(f"This run is not finished: it is {state}.")
                continue
            summary = load_summary(run)
            words_table(_chosen(summary))
            st.markdown(plain(summary["verdict"]))


def _chosen(summary: dict[str, Any]) -> pd.DataFrame:
    """From the stored summary, so that the other run's rows need not be loaded."""
    lines = []
    for entry in summary["chosen"]:
        figures = (shown(summary["metric"], entry[key]) for key in ("overall", "worst_group"))
        lines.append((format_method(OBJECTIVES[entry["objective"]].label, entry["setting"]), *figures))
    return pd.DataFrame(lines, columns=["Method", "Overall", "Worst group"])


def _setting_words(value: object) -> str:
    if value in (None, [], {}):
        return "(default)"
    return (", ".join(map(str, value)) if isinstance(value, list) else str(value))[:300]
