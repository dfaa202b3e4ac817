"""What does it mean for a patient? Large type, no jargon."""

from functools import partial

import streamlit as st

from dro.figures.report import NATURES, PURPOSE
from dro.figures.text import plain
from dro.runs.views.results import results_of
from dro.ui import runs, shell, takeaway
from dro.ui.clinic import cohorts, measures, story

with st.container(horizontal=True, vertical_alignment="center"):
    shell.heading("Clinic", "What does it mean for a patient?")
    run = runs.pick()
if not run.record.classes:
    st.info(
        "This run predicts a number, and the Clinic page explains diagnoses and outcomes. Pick another run, or "
        "see Results."
    )
    st.stop()
if not runs.watch(run, curves=False):
    st.stop()

with runs.repairable(run):
    results = results_of(run)
    models = measures.models_of(results)
st.markdown(f"{PURPOSE} {NATURES[run.record.nature]}")
shell.tabs(
    {
        "Story": partial(story.show, results),
        "Measures by group": partial(measures.show, results),
        "Who else does it fail?": partial(cohorts.show, results),
        "Report and model": partial(takeaway.show, results, models),
    },
    "clinic tabs",
)
if noise := run.record.experiment.data.label_noise:
    st.caption(f"This run had {noise:.0%} of its labels corrupted on purpose, so its chances are too cautious.")
runs.note_if_outdated(run)
st.caption(plain(run.record.credit))
