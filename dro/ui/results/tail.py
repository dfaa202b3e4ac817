"""What alpha and eps do, on a trained model's losses."""

import streamlit as st

from dro.figures.groups import shares_by_group
from dro.figures.models import loss_tail
from dro.objectives.catalogue import OBJECTIVES, PARAMETERS
from dro.runs.views.results import Results
from dro.runs.views.tails import ROWS_LISTED, tail
from dro.ui.shell import plot, table

_FORMS = {"cvar_doro": "CVaR", "chi2_doro": "χ²"}


def objective_picker(results: Results, label: str, key: str, default: str | None = None) -> str:
    names = list(results.chosen)
    return st.selectbox(
        label,
        names,
        index=names.index(default) if default in names else 0,
        format_func=lambda name: OBJECTIVES[name].label,
        key=f"{key} {results.run.id}",
        help="At the setting that validation chose.",
    )


def show(results: Results) -> None:
    training = results.material.training
    with st.container(horizontal=True, gap="medium"):
        objective = objective_picker(results, "Losses of", "tail")
        form = st.selectbox(
            "Weighted as by", list(_FORMS), format_func=_FORMS.__getitem__, help="How weight is spread over the tail."
        )
        alpha = st.slider(
            "alpha", 0.01, 1.0, max(0.01, training.values("alpha")[0]), 0.01, help=PARAMETERS["alpha"].help
        )
        eps = st.slider("eps", 0.0, 0.49, min(0.49, training.values("eps")[-1]), 0.01, help=PARAMETERS["eps"].help)
    found = tail(results, objective, form, alpha=alpha, eps=eps)
    said = (
        f"Of {len(found.rows):,} training rows shown, {found.dropped:,} are dropped and {found.weighted:,} get weight."
    )
    if caught := found.caught():
        said += (
            f" The dropped rows hold {caught[0]:,} of the {caught[1]:,} corrupted labels "
            f"({caught[0] / max(caught[1], 1):.0%})."
        )
    st.write(said)
    left, right = st.columns(2)
    with left:
        plot(loss_tail(found.losses, found.dropped, found.weighted), "tail")
    with right:
        plot(shares_by_group(found.by_group(), "who gets the weight"), "tail weights")
    if found.dropped:
        st.markdown(f"**The rows that DORO drops**{f', the first {ROWS_LISTED}' * (found.dropped > ROWS_LISTED)}")
        table(found.dropped_rows())
