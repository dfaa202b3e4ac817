"""The guided story, in four steps."""

import numpy as np
import streamlit as st

from dro.evaluation import narrative
from dro.evaluation.scores import METRIC_NAMES
from dro.evaluation.story import Story, build_story
from dro.figures.frequencies import bars, icon_array
from dro.figures.text import plain
from dro.runs.views.audit import outcome_counts
from dro.runs.views.comparisons import compare
from dro.runs.views.results import Results
from dro.runs.views.sweeps import has_collapsed
from dro.ui.clinic import patient
from dro.ui.shell import say

STEPS = ("1. The patients", "2. Who is failed", "3. What changes", "4. Try a patient")


def show(results: Results) -> None:
    comparison, key = compare(results), f"step {results.run.id}"
    if "erm" not in comparison.by_group:
        st.info("The ordinary model diverged in this run, so there is no story to tell.")
        return
    weakest_first = [group for group, gap in comparison.gaps.items() if not np.isnan(gap.score)]
    if not weakest_first:
        st.info("No group holds the outcomes that this run's score needs, so there is no story to tell.")
        return
    st.session_state.setdefault(key, STEPS[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        step = STEPS.index(
            st.segmented_control(
                "Step",
                STEPS,
                key=key,
                required=True,
                help="The story's four steps.",
                label_visibility="collapsed",
                persist_state="session",
            )
            or STEPS[0]
        )
        group = st.selectbox(
            "Group",
            weakest_first,
            format_func=lambda n: f"Group: {comparison.grouping.names[n]}",
            key=f"story group {results.run.id}",
            help="Whom the story is about; the weakest group comes first.",
            label_visibility="collapsed",
            persist_state="session",
        )
        st.button(
            "Next" if step < 3 else "Start again",
            type="primary",
            help="Moves the story on.",
            on_click=st.session_state.__setitem__,
            args=(key, STEPS[(step + 1) % len(STEPS)]),
        )
    people, robust = get_people_noun(results), results.best_robust
    story = build_story(comparison, robust, group, results.material.classes, people)
    if step == 0:
        _patients(results, people)
    elif step == 1:
        _problem(story, people)
    elif step == 2:
        _change(story)
    else:
        patient.show(results)
    if step >= 2 and robust and any(has_collapsed(results, setting) for setting in results.choices[robust]):
        st.warning(
            "The robust model collapsed: it gives nearly the same chance to everyone, so its answers should not be "
            "relied on. Results says what to change."
        )
    _details(results)


def get_people_noun(results: Results) -> str:
    return "cases" if results.run.record.nature in ("simulated", "real measurements") else "patients"


def _patients(results: Results, people: str) -> None:
    record, counts = results.run.record, outcome_counts(results)
    shares = counts / counts.sum()
    left, right = st.columns(2, gap="large")
    with left:
        say(f"These are the {people}", "headline")
        inputs = narrative.join_names(
            [*record.features[:3], f"{len(record.features) - 3} other facts"]
            if record.features[4:]
            else list(record.features)
        )
        row_count, patients = len(results.material.frame), results.material.patients
        records = f"records of {row_count:,} {people}"
        if patients is not None and (patient_count := len(np.unique(patients))) < row_count:
            records = f"{row_count:,} records of {patient_count:,} {people}"
        say(f"We have {records}. A computer model learns to predict “{record.targets[0]}” from {inputs}.", "large")
        tested = "every one" if len(results.test_rows) == row_count else f"{len(results.test_rows):,}"
        say(f"Then we check it on {tested} of the records, always with a model that has never seen it.", "large")
    with right:
        if len(record.classes) == 2:
            positive = record.classes[1]
            st.html(
                icon_array(
                    round(100 * shares.get(positive, 0)),
                    f"{record.targets[0].capitalize()}: {positive}",
                    people,
                    marked=True,
                )
            )
        else:
            say(f"Of 100 {people}", "large")
            st.html(
                bars(
                    (str(name), share / shares.iloc[0], f"{100 * share:.0f}") for name, share in shares.head(10).items()
                )
            )


def _problem(story: Story, people: str) -> None:
    text, others, group = st.columns([4, 3, 3], gap="large")
    with text:
        say(story.problem_title, "headline")
        say(story.problem, "large")
    if story.other_groups_frequency is not None:
        others.html(icon_array(story.other_groups_frequency, f"Comparable other {people}"))
    group.html(icon_array(story.ordinary_frequency, story.group))


def _change(story: Story) -> None:
    text, before, after = st.columns([4, 3, 3], gap="large")
    with text:
        say(story.change_title, "headline")
        say(story.change, "large")
        say(story.cost, "large")
    before.html(icon_array(story.ordinary_frequency, "Ordinary model"))
    if story.robust_frequency is not None:
        after.html(icon_array(story.robust_frequency, "Robust model"))


def _details(results: Results) -> None:
    robust = results.chosen.get(results.best_robust or "")
    with st.expander("Details", type="compact"):
        said = ["The ordinary model is a small network trained by ERM."]
        if robust:
            said.append(
                f"The robust one is {narrative.format_method(robust.label, robust.setting)}, which "
                "validation rows chose."
            )
            said += filter(None, [narrative.describe_threshold_baseline(compare(results, references=True))])
        said.append(
            "The story judges the group that you pick; Results judges whichever is worst. Frequencies are test "
            f"{METRIC_NAMES[results.material.metric]}, or the recall of one outcome, of the model that can be "
            "downloaded. Every decision takes the class with the model's own "
            "highest output, which for two classes is a threshold of 0.5. The probabilities shown are calibrated on "
            "validation rows and change no decision."
        )
        st.markdown(plain(" ".join(said)))
