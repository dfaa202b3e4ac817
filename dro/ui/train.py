"""The controls of the Train page."""

from typing import get_args

import streamlit as st

from dro.evaluation.scores import METRIC_NAMES
from dro.experiment import Device, Selection
from dro.groups.study import Study, metrics_for
from dro.objectives.catalogue import OBJECTIVES, PARAMETERS, Sampler
from dro.runs.views.papers import ALPHAS
from dro.ui import draft

_SAMPLERS: dict[Sampler, str] = {"shuffled": "Objectives over rows", "balanced": "Objectives over groups"}
_OFFERED = {"alpha": ALPHAS, "eps": [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3], "tau": [0, 0.05, 0.1, 0.3, 1]}


def objectives(study: Study) -> None:
    chosen = study.experiment.training.objectives
    over_groups = [name for name in chosen if OBJECTIVES[name].sampler == "balanced" and name != "balanced"]
    for sampler, title in _SAMPLERS.items():
        st.markdown(f"**{title}**")
        names, reason = [name for name, entry in OBJECTIVES.items() if entry.sampler == sampler], None
        with st.container(horizontal=True, gap="medium"):
            for name in names:
                reason = study.obstacle(name)
                baseline = name == "erm" or (name == "balanced" and bool(over_groups))
                draft.control(
                    st.checkbox,
                    OBJECTIVES[name].label,
                    f"objective {name}",
                    name in chosen,
                    lambda on, name=name: draft.edit(
                        training={"objectives": [n for n in chosen if n != name] + [name] * on}
                    ),  # type: ignore[misc]
                    disabled=baseline or bool(reason and name not in chosen),
                    help=reason or OBJECTIVES[name].help + " It always runs beside the others." * baseline,
                )
        if reason:
            st.caption("These weigh training groups against each other, and there is only one.")


def parameters(study: Study) -> None:
    columns = st.columns(2)
    for place, (name, values) in enumerate(study.experiment.training.parameters.items()):
        offered = {*values, *PARAMETERS[name].default, *_OFFERED.get(name, PARAMETERS[name].sweep)}
        draft.control(
            columns[place % 2].multiselect,
            name,
            f"parameter {name}",
            [f"{value:.12g}" for value in values],
            lambda typed, name=name: draft.edit(training={name: draft.numbers(";".join(typed), name) or None}),  # type: ignore[misc]
            options=[f"{value:.12g}" for value in sorted(offered)],
            accept_new_options=True,
            help=f"{PARAMETERS[name].help} Pick or type several values to sweep them.",
        )


def expert(study: Study) -> None:
    training, recipe = study.experiment.training, {"placeholder": "Auto", "value": None}
    with st.container(horizontal=True):
        metrics = metrics_for(len(study.table.classes))
        draft.field(
            st.selectbox,
            "Score",
            "training.metric",
            shown=study.metric,
            options=metrics,
            format_func=METRIC_NAMES.get,
            help="Chooses checkpoints and settings, and is reported.",
        )
        draft.field(
            st.selectbox,
            "Keep the checkpoint best for",
            "training.selection",
            options=get_args(Selection),
            format_func=lambda name: name.replace("_", " "),
            help="Always judged on validation rows.",
        )
        draft.field(
            st.selectbox,
            "Device",
            "training.device",
            options=get_args(Device),
            help="Auto takes CUDA, then Apple's MPS, then the CPU.",
        )
    with st.container(horizontal=True):
        draft.field(
            st.number_input, "Epochs", "training.epochs", min_value=1, help="Passes over the training rows.", **recipe
        )
        draft.field(
            st.number_input, "Batch size", "training.batch_size", min_value=1, help="Rows in each step.", **recipe
        )
        draft.field(
            st.number_input,
            "Learning rate",
            "training.learning_rate",
            step=0.001,
            format="%g",
            help="Adam's first step size.",
            **recipe,
        )
        draft.control(
            st.text_input,
            "Hidden layers",
            "hidden",
            draft.typed_numbers(training.hidden or ()),
            lambda text: draft.edit(training={"hidden": draft.numbers(text, "Hidden layers") or None}),
            placeholder="Auto",
            help="Their widths, such as 64, 32.",
        )
    draft.field(
        st.toggle,
        "Fit reference models",
        "training.references",
        help="A linear model and boosted trees, after the networks.",
    )
    st.text_input(
        "Dask scheduler",
        key="scheduler",
        placeholder="Train on this machine",
        persist_state="session",
        help="The encoded rows are sent to the cluster at this address.",
    )
