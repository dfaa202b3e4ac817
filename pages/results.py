"""Who is failed, and did it help?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dro.evaluation import narrative
from dro.figures.text import plain
from dro.runs.views import noise
from dro.runs.views.comparisons import compare
from dro.runs.views.results import Results, results_of
from dro.runs.views.sweeps import mishaps, recommendation
from dro.ui import runs, shell, takeaway
from dro.ui.results import groups, learning, manage, sweep, tail

with st.container(horizontal=True, vertical_alignment="center"):
    shell.heading("Results", "Who is failed, and did it help?")
    run = runs.pick()
    manage.menu(run)

training = run.record.experiment.training
swept = len(training.settings) > len(training.objectives)
if not runs.watch(run, stacks=swept):
    if swept and run.finished_stacks() and results_of(run).settings:
        sweep.show(results_of(run), finished=False)
    st.stop()

with runs.repairable(run):
    results = results_of(run)
    comparison = compare(results)
runs.note_if_outdated(run)
shell.say(narrative.describe_verdict(comparison), "verdict")
if swept:
    st.markdown(plain(recommendation(results)))
for sentence in mishaps(results) + narrative.list_cautions(comparison, run.record.classes):
    st.warning(plain(sentence))

models = {method.label: name for name, method in results.chosen.items()}
sections: dict[str, Callable[[Results], None]] = {
    "Groups": groups.show,
    "Sweep": sweep.show,
    "Alpha and eps": tail.show,
    **({"Label noise": sweep.label_noise} if noise.applies(results) else {}),
    "Weights and graph": learning.weights,
    "Curves": learning.curves,
    "Compare runs": manage.side_by_side,
    "Report and model": partial(takeaway.show, models=models),
    "Details": manage.details,
}
shell.tabs({title: partial(draw, results) for title, draw in sections.items()}, "results tabs")
shell.notes([*run.plan.notes, f"{run.record.nature.capitalize()}. {run.record.credit}"])
