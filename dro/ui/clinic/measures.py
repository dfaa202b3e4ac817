"""Clinical measures and curves for each group."""

import numpy as np
import pandas as pd
import streamlit as st

from dro.evaluation import clinical, tables
from dro.evaluation.clinical import Answers
from dro.evaluation.scores import DEFAULT_THRESHOLD
from dro.figures import lines, models
from dro.figures.style import ORDINARY, ROBUST
from dro.figures.text import plain
from dro.runs.records import PROBABILITIES
from dro.runs.views import audit
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import Results
from dro.ui.results.groups import regroup
from dro.ui.runs import await_extra
from dro.ui.shell import csv_button, plot, say, words_table

_FIGURES = ("Curves", "Answers against the truth")
_DIAGONAL = pd.DataFrame({"x": [0, 1], "y": [0, 1]})


def models_of(results: Results) -> dict[str, str]:
    """The ordinary and the robust model, by the names that the Clinic page uses."""
    pair = {"Ordinary model": "erm", "Robust model": results.best_robust or ""}
    return {title: name for title, name in pair.items() if name in results.chosen}


def show(results: Results) -> None:
    if not await_extra(results.run, PROBABILITIES, "Calibrating the probabilities."):
        return
    classes, pair, threshold = results.material.classes, models_of(results), DEFAULT_THRESHOLD
    with st.container(horizontal=True, gap="medium"):
        by = regroup(results, "clinic")
        if len(classes) == 2:
            threshold = st.slider(
                "Threshold",
                0.01,
                0.99,
                threshold,
                0.01,
                help="A model says “positive” when its own output reaches this.",
            )
    rule = (
        f"says “{classes[1]}” when its own output reaches {threshold:g}"
        if len(classes) == 2
        else "answers with its highest output"
    )
    st.caption(
        plain(
            f"Each model {rule}. Calibration changes the probabilities shown, never a decision. Brackets hold 95% "
            "intervals."
        )
    )
    found = {title: audit.measures(results, name, by, threshold) for title, name in pair.items()}
    for title, measures in found.items():
        say(title, "title")
        words_table(tables.measures_table(measures))
    csv_button(
        "Download these measures",
        lambda: pd.concat(found, names=["model"]).reset_index(level=0),
        f"measures-{results.run.id}.csv",
    )
    grouping = audit.clinical_grouping(results, by)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        drawn = st.segmented_control(
            "Figures", _FIGURES, default=_FIGURES[0], required=True, help="Calibration and trade-offs, or counts."
        )
        group = st.selectbox(
            "Figures for",
            [-1, *np.flatnonzero(grouping.sizes).tolist()],
            format_func=lambda place: "Everyone" if place < 0 else grouping.names[place],
            help="Each group has its own curves and calibration.",
        )
    rows = np.flatnonzero((grouping.ids == group) | (group < 0))
    answers = {title: predictor_of(results, name).answers.of(rows) for title, name in pair.items()}
    if drawn == _FIGURES[0]:
        _curves(answers, binary=len(classes) == 2)
    else:
        _confusions(answers, classes, threshold)
    errors = {
        title: clinical.calibration_errors(predictor_of(results, name).answers, grouping)
        for title, name in pair.items()
    }
    say("Calibration error by group", "title")
    st.caption(
        "The average gap between the probability shown and how often it came true. Small groups show some by "
        "chance alone."
    )
    words_table(pd.DataFrame(errors).map("{:.3f}".format).rename_axis("Group").reset_index())


def _curves(answers: dict[str, Answers], *, binary: bool) -> None:
    colours = dict(zip(answers, (ORDINARY, ROBUST), strict=False))
    columns = st.columns(3 if binary else 1)
    with columns[0]:
        say("Do the probabilities hold?", "title")
        curves = {title: (clinical.reliability_curve(each), colours[title]) for title, each in answers.items()}
        plot(
            lines.curves(curves, "probability shown", "how often it came true", guides={"Perfect": _DIAGONAL}),
            "calibration",
        )
    if binary:
        with columns[1]:
            say("ROC curve", "title")
            curves = {title: (clinical.roc(each), colours[title]) for title, each in answers.items()}
            plot(
                lines.curves(curves, "false alarms (1 − specificity)", "sensitivity", guides={"Chance": _DIAGONAL}),
                "roc",
            )
        with columns[2]:
            say("Decision curve", "title")
            truth = next(iter(answers.values())).truth
            curves = {
                title: (clinical.net_benefit(each.claimed, truth), colours[title]) for title, each in answers.items()
            }
            guides = {
                name: clinical.net_benefit(np.full(len(truth), risk), truth)
                for name, risk in (("Treat all", 1), ("Treat none", 0))
            }
            reach = max(0.02, float(truth.mean()))
            plot(
                lines.curves(
                    curves,
                    "risk at which one would act",
                    "net benefit",
                    guides=guides,
                    y_range=(-0.2 * reach, 1.1 * reach),
                ),
                "decision",
            )


def _confusions(answers: dict[str, Answers], classes: tuple[str, ...], threshold: float) -> None:
    for column, (title, each) in zip(st.columns(2), answers.items(), strict=False):
        with column:
            say(f"{title}: answers against the truth", "title")
            plot(models.confusion(clinical.confusion(each, threshold, classes)), f"confusion {title}")
