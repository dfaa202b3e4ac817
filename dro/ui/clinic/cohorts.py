"""Who else does it fail?"""

from math import isnan

import streamlit as st

from dro.evaluation.gaps import Gap
from dro.evaluation.significance import Outcome
from dro.evaluation.story import describe_gap
from dro.figures.text import plain
from dro.groups.grouping import rule_words
from dro.runs.views.audit import discover_slices
from dro.runs.views.results import Results
from dro.ui import draft
from dro.ui.clinic.measures import models_of
from dro.ui.clinic.story import get_people_noun
from dro.ui.shell import say


def show(results: Results) -> None:
    pair = models_of(results)
    title = st.selectbox("Model", list(pair), help="Whose mistakes to search.")
    st.caption("We look for weak spots among one set of patients, then check each on others that the search never saw.")
    slices, people = discover_slices(results, pair[title]), get_people_noun(results)
    if not slices:
        say(f"The search found no kind of {people} with more wrong answers than their outcomes explain.", "large")
    for index, candidate in enumerate(slices):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                say(rule_words(candidate.rule), "title")
                st.markdown(_describe_slice(candidate.gap, results.material.classes, people))
            if st.button(
                "Use as a group",
                key=f"cohort {index}",
                help="Sets up a new run with this cohort and everyone else as its groups.",
            ):
                rule = [condition.model_dump(exclude_none=True) for condition in candidate.rule]
                record = results.run.record
                draft.replace(record.experiment.changed(groups={"rule": rule}, training={"metric": record.metric}))
                st.switch_page("pages/domains.py")


def _describe_slice(gap: Gap, classes: tuple[str, ...], people: str) -> str:
    if gap.is_failure:
        status = "Confirmed"
    elif gap.outcome == Outcome.INCONCLUSIVE:
        status = "Cannot tell: this may be chance"
    else:
        status = "Not a weak spot after all"
    if isnan(gap.score):
        return f"**{status}.** Too few such {people} were left to check on."
    frequencies = describe_gap(gap, classes, f"such {people}", f"other {people}")
    return f"**{status}.** {plain(frequencies)} We checked {gap.row_count:,} records."
