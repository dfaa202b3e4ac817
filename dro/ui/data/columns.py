"""The outcome, and the table in which each column is ticked, relabelled and retyped."""

from typing import Any

import pandas as pd
import streamlit as st

from dro.data import loading, spellings
from dro.data.guesses import choose_inputs
from dro.data.kinds import kind_of
from dro.data.overview import overview
from dro.data.source import Source
from dro.data.table import Table, load_table
from dro.errors import UserError
from dro.experiment import Data
from dro.ui import draft
from dro.ui.shell import told

MOST_LISTED = 300


def outcome(source: Source, table: Table | None) -> None:
    data, frame = draft.current().data, source.frame
    targets = [name for name in data.target or source.target if name in frame.columns]
    usable = [name for name in frame.columns if kind_of(frame[name]) in ("number", "category") or name in targets]
    task = data.task or ("regression" if table and not table.classes else "classification")
    first, second, third, fourth = st.columns([3, 2, 3, 3])
    options: dict[str, Any] = {"options": usable, "help": "What the model predicts; regression can have several."}
    if task == "regression":
        draft.control(first.multiselect, "Outcome", "targets", targets, _set_targets, select_all=False, **options)
    else:
        draft.control(
            first.selectbox,
            "Outcome",
            "target",
            next(iter(targets), None),
            lambda name: _set_targets([name]),
            **options,
        )
    draft.control(
        second.selectbox,
        "Task",
        "task",
        task,
        lambda new: draft.edit(data={"task": new, "target": targets[:1] if new == "classification" else targets}),
        options=["classification", "regression"],
        format_func=str.capitalize,
        help="Predict a class, or a number.",
    )
    if task == "classification" and targets and kind_of(frame[targets[0]]) == "category":
        values = list(frame[targets[0]].cat.categories[:MOST_LISTED])
        positive = data.get_positive_labels(targets[0])
        positive = positive or (table.classes[1:] if table and len(table.classes) == 2 else ())
        draft.control(
            third.multiselect,
            "Positive values",
            "positive",
            [value for value in positive if value in values],
            # With two classes, picking the other one swaps them.
            lambda new: draft.edit(data={"positive": new[-1:] if len(values) == 2 else new, "positive_codes": None}),
            options=values,
            placeholder="Keep every class",
            select_all=False,
            help="These values are predicted against the rest.",
        )
    patient = (table.patient if table else data.patient) or None
    draft.control(
        fourth.selectbox,
        "Patient id",
        "patient",
        patient,
        lambda name: draft.edit(data={"patient": name or ""}),
        options=list(dict.fromkeys([*frame.columns, *filter(None, [patient])])),
        index=None,
        placeholder="One row a patient",
        help="Keeps all of a patient's rows on one side of every split.",
    )


def inputs(source: Source, table: Table | None) -> None:
    data = draft.current().data
    features = table.features if table else data.features or ()
    if source.input_sets:
        draft.control(
            st.segmented_control,
            "Inputs",
            "input set",
            next((title for title, names in source.input_sets.items() if set(names) == set(features)), None),
            lambda title: draft.edit(data={"features": source.input_sets.get(title)}),
            options=list(source.input_sets),
            help="What the model is told about each patient.",
        )
    lines = overview(loading.load_unlabelled(data))
    names, labels = list(lines.index), [data.column_labels.get(name, name) for name in lines.index]
    why = {**table.left_out, **dict.fromkeys(table.targets, "the outcome")} if table else {}
    lines = lines.assign(
        input=[label in features for label in labels],
        column=labels,
        codes=[", ".join(data.missing.get(name, ())) for name in names],
        note=[why.get(label, "") for label in labels],
    )
    key, config = f"columns {hash(data)} {st.session_state.get('column edits', 0)}", st.column_config
    st.data_editor(
        lines[["input", "column", "type", "missing", "distribution", "values", "codes", "note"]].reset_index(drop=True),
        key=key,
        on_change=told()(_apply),
        args=(key, names),
        hide_index=True,
        height="content" if len(lines) <= 12 else 460,
        disabled=["missing", "distribution", "values", "note"],
        column_config={
            "input": config.CheckboxColumn("Input", help="Whether the model may use it.", width=60),
            "column": config.TextColumn("Column", help="Type a new label to rename it."),
            "type": config.SelectboxColumn(
                "Type",
                options=sorted({"number", "category", *lines["type"]}),
                help="Switch between number and category.",
                width=90,
            ),
            "missing": config.NumberColumn("Missing", format="percent", width=75),
            "distribution": config.BarChartColumn("Distribution", y_min=0, width=120),
            "values": config.TextColumn("Values", width=300),
            "codes": config.TextColumn("Missing codes", help="Values that mean missing, such as 99, -1", width=110),
            "note": config.TextColumn("Note", help="Why it is not an input by default.", width=290),
        },
    )


def table_or_problem(data: Data) -> tuple[Table | None, str]:
    try:
        return load_table(data), ""
    except UserError as error:
        return None, str(error)


def _set_targets(names: list[str]) -> None:
    draft.edit(data={"target": names, "task": "regression" if len(names) > 1 else None})


def _apply(key: str, names: list[str]) -> None:
    st.session_state["column edits"] = st.session_state.get("column edits", 0) + 1
    for position, changes in st.session_state[key]["edited_rows"].items():
        for field, value in changes.items():
            data = draft.current().data
            keys = _build_edit(data, names[int(position)], field, value)
            # A change that cannot be carried out is refused here, so that this table stays there to correct it.
            (load_table if field == "input" and value else loading.load_source)(draft.current().changed(data=keys).data)
            draft.edit(data=keys)


def _build_edit(data: Data, name: str, field: str, value: Any) -> dict[str, Any]:
    """Return the keys of `[data]` for a new `value` in one cell of the table of columns."""
    if field == "input":
        table = table_or_problem(data)[0] or load_table(data.model_copy(update={"features": None, "exclude": {}}))
        return choose_inputs(data, table, data.column_labels.get(name, name), is_input=value)
    if field == "type":
        return {"types": data.types | {name: value}}
    if field == "codes":
        codes = draft.split_list(value or "")
        _check_codes(data, name, [code for code in codes if code not in data.missing.get(name, ())])
        return {"missing": data.missing | {name: codes}}
    labels = data.column_labels | {name: " ".join((value or name).split()) or name}
    return {"column_labels": {each: label for each, label in labels.items() if each != label}}


def _check_codes(data: Data, name: str, codes: list[str]) -> None:
    column = loading.load_unlabelled(data).frame[name]
    values = pd.Series(column.dropna().unique() if kind_of(column) != "list" else []).astype("str")
    for code in codes:
        if not spellings.matches_codes(values, [code]).any():
            raise UserError(f"No value of {name!r} is {code!r}. Write a list of codes as “99, -1”.")
