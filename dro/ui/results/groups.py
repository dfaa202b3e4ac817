"""Per-group scores, under any grouping and metric."""

import streamlit as st

from dro.evaluation import narrative, tables
from dro.evaluation.scores import METRIC_NAMES
from dro.figures.groups import MOST_GROUPS, scores_by_group
from dro.figures.text import plain
from dro.groups.study import metrics_for
from dro.runs.records import REFERENCES
from dro.runs.views.audit import group_profiles
from dro.runs.views.comparisons import compare, grouping_columns, groups_use_target
from dro.runs.views.results import Results
from dro.ui.runs import await_extra
from dro.ui.shell import csv_button, plot, table, words_table

OUTCOME_GROUPS = (
    "These groups include the outcome. A group's accuracy is then a sensitivity where its members have the "
    "outcome, and a specificity where they do not."
)


def regroup(results: Results, place: str) -> tuple[str, ...]:
    return tuple(
        st.multiselect(
            "Regroup by",
            grouping_columns(results),
            key=f"regroup {place} {results.run.id}",
            placeholder="The run's own groups",
            select_all=False,
            persist_state="session",
            help="Looks at the same predictions by other columns, without training again.",
        )
    )


def show(results: Results) -> None:
    material, run = results.material, results.run
    metrics = metrics_for(len(material.classes))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = regroup(results, "results")
        metric = st.selectbox(
            "Score",
            metrics,
            index=metrics.index(material.metric),
            format_func=METRIC_NAMES.__getitem__,
            key=f"metric {run.id}",
            persist_state="session",
            help="Any score can be read from the stored predictions.",
        )
        plotted = st.toggle("Plot reference models", help="They are always in the tables below.")
    comparison = compare(results, by, metric, references=True)
    groups, said = comparison.groups, []
    if by or metric != material.metric:
        said.append(f"In this view, chosen after training: {narrative.describe_verdict(comparison)}")
    said += [*narrative.describe_failed_groups(comparison), *narrative.list_doro_recoveries(comparison)]
    said += filter(None, [narrative.describe_threshold_baseline(comparison)])
    st.markdown(plain(" ".join(said)))
    plot(scores_by_group(groups if plotted else groups[groups["name"].isin(results.chosen)], metric), "groups")
    count = groups["place"].nunique()
    captions = [
        "Brackets hold each group's test rows; * marks too few rows or events to rely on.",
        f"The figure shows ERM's weakest {MOST_GROUPS} of {count:,} groups; the table has all." * (count > MOST_GROUPS),
        OUTCOME_GROUPS * (bool(material.classes) and groups_use_target(results, by)),
        f"The positive class is “{material.classes[1]}”." if len(material.classes) == 2 else "",
        "MSE is in squared training deviations; the published scale may differ." * material.series,
    ]
    st.caption(plain(" ".join(captions)))
    words_table(tables.methods_table(comparison))
    if material.training.references:
        await_extra(run, REFERENCES, "The linear model and the boosted trees are still being fitted.")
    lines, profiles = tables.groups_table(groups, metric), group_profiles(results, by)
    lines.insert(2, "Outcome", profiles["outcome"])
    lines.insert(3, "Missing inputs", profiles["missing"].map("{:.1%}".format))
    table(lines)
    exported = groups.drop(columns=["place", "name"]).rename(columns={"value": metric, "few": "few rows or events"})
    csv_button("Download these results", lambda: exported, f"groups-{run.id}.csv")
