"""Try a patient: a form made from the run's inputs, and two models' answers side by side."""

from typing import Any

import pandas as pd
import streamlit as st

from dro.data.encoding import Number, Values
from dro.evaluation.narrative import join_names
from dro.figures.frequencies import bars
from dro.figures.lines import along_age
from dro.figures.text import plain
from dro.runs.records import PROBABILITIES
from dro.runs.views.bedside import Bedside, Opinion, Patient, SimilarPatients, bedside_of
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import Results
from dro.ui.clinic.measures import models_of
from dro.ui.runs import await_extra
from dro.ui.shell import plot, say

FIELDS_IN_VIEW = 4
_SEVERITIES = {1: "gravest", 2: "grave", 3: "moderate", 4: "mild", 5: "mildest"}


def show(results: Results) -> None:
    if await_extra(results.run, PROBABILITIES, "Getting the models ready."):
        _consultation(results)


@st.fragment
def _consultation(results: Results) -> None:
    bedside, classes = bedside_of(results), results.material.classes
    models = {title: predictor_of(results, name) for title, name in models_of(results).items()}
    form, *columns = st.columns([2, *[3] * len(models)], gap="medium")
    with form:
        patient = _form(bedside)
        if warnings := bedside.warnings(patient):
            st.warning(plain(f"This patient is unlike those the model knows. {' '.join(warnings[:3])}"))
    opinions = [bedside.opinion(model, patient) for model in models.values()]
    for column, title, opinion in zip(columns, models, opinions, strict=True):
        with column, st.container(border=True, gap="xsmall"):
            _opinion(title, opinion, classes)
    if any(classes[opinion.decision] != opinion.likeliest["name"].iloc[0] for opinion in opinions):
        st.caption(
            "A model's answer follows its own output, as in the story; the chances are corrected to match how often "
            "things happen. A model trained to miss fewer patients can so answer with the less likely outcome."
        )
    if age := bedside.age:
        shown = [classes[1]] if len(classes) == 2 else opinions[-1].likeliest["name"].tolist()
        say(f"The same patient at another {age.name}", "title")
        curves = {title: bedside.along_age(model, patient)[shown] for title, model in models.items()}
        plot(along_age(curves, age.name, patient.get(age.name)), "age")


def _form(bedside: Bedside) -> Patient:
    columns = {column.name: column for column in bedside.results.encodings[0].columns}
    patient, names = dict(bedside.typical), list(bedside.typical)
    for name in names[:FIELDS_IN_VIEW]:
        patient[name] = _field(bedside, columns[name])
    if more := names[FIELDS_IN_VIEW:]:
        with st.expander(f"{len(more)} more facts"):
            for name in more:
                patient[name] = _field(bedside, columns[name])
    if hidden := len(columns) - len(names):
        st.caption(f"The other {hidden:,} inputs keep their typical values.")
    return patient


def _field(bedside: Bedside, column: Number | Values) -> object:
    name, typical = column.name, bedside.typical[column.name]
    label, key = plain(name[0].upper() + name[1:]), f"patient {bedside.results.run.id} {name}"
    common: dict[str, Any] = {"key": key, "persist_state": "session", "help": "Change it and both models answer again."}
    if isinstance(column, Values) and column.kind == "list":
        return st.multiselect(
            label,
            column.values,
            [item for item in typical if item in column.values],
            select_all=False,
            placeholder="Type to search",
            **common,
        )
    if column.kind == "category":
        options = list(bedside.results.material.frame[name].cat.categories[:2_000])
        return st.selectbox(label, options, options.index(typical) if typical in options else None, **common)
    if column.kind == "date":
        day = st.date_input(label, typical, pd.Timestamp("1900-01-01"), pd.Timestamp("2100-01-01"), **common)
        return day and pd.Timestamp(day)
    return st.number_input(label, value=typical, step=1.0, format="%g", **common)


def _opinion(title: str, opinion: Opinion, classes: tuple[str, ...]) -> None:
    say(f"{title} says: {classes[opinion.decision]}", "title")
    st.html(
        bars(
            (row.name, row.probability, f"{100 * row.probability:.0f} in 100") for row in opinion.likeliest.itertuples()
        )
    )
    coded = opinion.likeliest.dropna()
    if len(coded):
        st.caption(
            plain(
                "; ".join(f"{row.name}: ICD-10 {row.code}, {_SEVERITIES[row.severity]}" for row in coded.itertuples())
            )
        )
    st.markdown(f"**What moved the chance of {plain(f'“{classes[opinion.explained]}”')}**")
    most = max(0.1, opinion.moved.abs().max())
    st.html(
        bars(
            (str(name), change / most, f"{round(100 * change):+d}".replace("-", "−"))
            for name, change in opinion.moved.head(3).items()
        )
    )
    st.markdown(_describe_similar(opinion.similar))


def _describe_similar(similar: SimilarPatients) -> str:
    facts = plain(join_names(similar.facts))
    if similar.accuracy is None:
        return f"**Too few patients like this one** to say how often it is right: {similar.row_count} alike in {facts}."
    right, low, high = (round(100 * share) for share in similar.accuracy)
    return (
        f"For patients like this one it is right **{right} times in 100** ({low} to {high}; {similar.row_count:,} "
        f"checked{f', alike in {facts}' if facts else ''})."
    )
