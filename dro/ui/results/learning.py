"""What happened in training: curves, group weights, scores by hop and decision boundaries."""

import streamlit as st

from dro.evaluation.scores import METRIC_NAMES
from dro.figures import lines, models
from dro.figures.groups import shares_by_group
from dro.figures.text import plain
from dro.objectives.catalogue import OBJECTIVES
from dro.runs.views import learning
from dro.runs.views.comparisons import compare
from dro.runs.views.results import Results
from dro.ui.results.tail import objective_picker
from dro.ui.shell import plot


def curves(results: Results) -> None:
    metric, selection = results.material.metric, results.material.training.selection.replace("_", " ")
    left, right = st.columns(2)
    with left:
        title = f"validation {METRIC_NAMES[metric]} ({selection})"
        plot(lines.by_objective(learning.curves(results, "merit"), "Step", metric, title), "merit")
    with right:
        plot(lines.by_objective(learning.curves(results, "loss"), "Step", "mse", "validation loss"), "loss")
    st.caption(
        "Each objective's chosen setting in the first fold, averaged over seeds. Each model keeps its best checkpoint."
    )


def weights(results: Results) -> None:
    folds, record = len(results.folds), results.run.record
    fold = st.slider("Fold", 1, folds, help="Each fold has its own models.") - 1 if folds > 1 else 0
    final, over_time = learning.final_weights(results, fold), learning.weight_curves(results, fold)
    left, right = st.columns(2)
    if final.shape[1]:
        with left:
            st.markdown("**Prior and learned weights**" if record.graph else "**Learned weights**")
            plot(shares_by_group(final, "weight at the end of training"), "weights")
    if over_time:
        with right:
            name = st.selectbox(
                "Weights over training of",
                list(over_time)[::-1],
                format_func=lambda n: OBJECTIVES[n].label,
                help="Averaged over seeds.",
            )
            plot(lines.group_weights(over_time[name], record.groups), "weights over time")
    if record.graph:
        st.caption(plain(record.graph.origin))
    if len(hops := learning.by_hop(results, compare(results))):
        st.markdown("**Scores by distance from training**")
        title = f"mean {METRIC_NAMES[record.metric]} of test groups"
        plot(lines.by_objective(hops, "Shortest path to a training group", record.metric, title), "hops")
    if learning.has_boundary(results):
        for place, (column, default) in enumerate(zip(st.columns(2), ("erm", list(results.chosen)[-1]), strict=True)):
            with column:
                found = learning.boundary(
                    results, objective_picker(results, "Decision boundary of", f"boundary {place}", default), fold
                )
                plot(
                    models.boundary(found.x, found.y, found.positive, found.points, record.features, record.classes),
                    f"boundary {place}",
                )
    elif not final.shape[1]:
        st.info("Train Group DRO or Graph DRO to see how they weigh the groups.")
