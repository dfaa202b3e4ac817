"""Relabelling values, filtering rows, and changing labels on purpose."""

import pandas as pd
import streamlit as st

from dro.data import loading
from dro.data.kinds import MISSING, kind_of
from dro.data.source import Source
from dro.experiment import Filter
from dro.groups.grouping import rule_words
from dro.ui import draft
from dro.ui.shell import told

MOST_VALUES = 1_000


def relabel() -> None:
    data = draft.current().data
    frame = loading.load_unlabelled(data).frame
    name = st.selectbox(
        "Column to relabel",
        [name for name in frame.columns if kind_of(frame[name]) == "category"],
        format_func=lambda name: data.column_labels.get(name, name),
        help="Give codes readable labels; values with the same label merge.",
    )
    if name is None:
        return
    values, key = list(frame[name].cat.categories[:MOST_VALUES]), f"labels {name} {hash(data)}"

    def apply() -> None:
        value_labels = draft.current().data.value_labels
        labels = dict(value_labels.get(name, {}))
        for position, changes in st.session_state[key]["edited_rows"].items():
            value = values[int(position)]
            labels[value] = (changes["Label"] or "").strip() or value
        changed = {value: label for value, label in labels.items() if value != label}
        draft.edit(data={"value_labels": value_labels | {name: changed}})

    labels = [data.value_labels.get(name, {}).get(value, value) for value in values]
    lines = pd.DataFrame({"In the file": values, "Label": labels})
    st.data_editor(lines, key=key, on_change=told()(apply), hide_index=True, disabled=["In the file"])


def filters(source: Source) -> None:
    active, frame = draft.current().data.filters, source.frame

    def set_filter(rule: Filter, is_active: bool) -> None:
        rules = [each for each in draft.current().data.filters if each != rule] + ([rule] if is_active else [])
        draft.edit(data={"filters": [each.model_dump(exclude_none=True) for each in rules]})

    for number, rule in enumerate(active):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"Keeping {rule_words((rule,))}")
            st.button(
                "Remove",
                key=f"filter {number}",
                on_click=set_filter,
                args=(rule, False),
                help="Brings these rows back.",
            )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usable = [name for name in frame.columns if kind_of(frame[name]) in ("number", "category")]
        if (
            name := st.selectbox("Column to filter", usable, help="Only rows that pass every filter are used.")
        ) is None:
            return
        if kind_of(frame[name]) == "category":
            options = [*frame[name].cat.categories[:MOST_VALUES], *[MISSING] * bool(frame[name].isna().any())]
            rule = Filter(
                column=name, values=tuple(st.multiselect("Keep", options, help="The values to keep.")) or None
            )
        else:
            low = st.number_input("From", value=None, help="The smallest value to keep.")
            rule = Filter(
                column=name, min=low, max=st.number_input("To", value=None, help="The largest value to keep.")
            )
        st.button(
            "Add filter",
            on_click=set_filter,
            args=(rule, True),
            disabled=rule == Filter(column=name),
            help="Applies it.",
        )


def experiments(source: Source) -> None:
    draft.field(
        st.slider,
        "Wrong labels",
        "data.label_noise",
        min_value=0.0,
        max_value=max(0.5, draft.current().data.label_noise),
        step=0.05,
        format="percent",
        help="Corrupts this share of training and validation labels on purpose; test labels stay true.",
    )
    if source.windows:
        draft.field(
            st.toggle,
            "Centre each window",
            "data.centre",
            help="Subtracts a window's own input mean from its inputs and outcomes.",
        )
