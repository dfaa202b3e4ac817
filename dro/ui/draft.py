"""The experiment that the user is putting together. It survives a change of page, a refresh and a restart."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st

from dro.errors import UserError
from dro.experiment import Experiment, preset
from dro.runs import drafts
from dro.ui.shell import heading, tell, told

FIRST_PRESET = "ddxplus-simulated"
MAX_UNDO_COUNT = 50


def current() -> Experiment:
    """Return this tab's draft, with any edit that another tab has made to the same data set."""
    state = st.session_state
    if "draft" not in state:
        state.draft = drafts.load_draft() or preset(FIRST_PRESET).experiment
    key = drafts.get_key(state.draft)
    if state.setdefault("draft revision", revision := drafts.get_revision(key)) != revision:
        state.draft, state["draft revision"] = drafts.load_draft(key) or state.draft, revision
    draft: Experiment = state.draft
    return draft


def replace(experiment: Experiment) -> None:
    if experiment != current():
        if st.session_state["draft revision"] is None:  # It has no file of its own yet.
            _store(current())
        st.session_state["undo"] = [*st.session_state.get("undo", []), current()][-MAX_UNDO_COUNT:]
    _store(experiment)


def edit(*, is_undoable: bool = True, **sections: Any) -> None:
    from dro.groups.edits import apply_edit

    with told():
        result = apply_edit(current(), **sections)
        (replace if is_undoable else _store)(result.experiment)
        for message in result.messages:
            tell(message, "warning")


def render_heading(title: str, question: str) -> None:
    """Draw a set-up page's heading, with the button that undoes the last edit."""

    def undo_edit() -> None:
        _store(st.session_state["undo"].pop())

    with st.container(horizontal=True, vertical_alignment="center"):
        heading(title, question)
        st.button(
            "Undo", on_click=undo_edit, disabled=not st.session_state.get("undo"), help="Takes back your last change."
        )


def _store(experiment: Experiment) -> None:
    with suppress(OSError, UserError):  # On a full disk the choices still hold for this tab.
        drafts.save_draft(experiment)
    st.session_state.draft = experiment
    st.session_state["draft revision"] = drafts.get_revision(drafts.get_key(experiment))


def control(
    widget: Callable[..., Any], label: str, key: str, value: Any, apply: Callable[[Any], None], /, **options: Any
) -> None:
    """A widget that always shows `value`, and calls `apply` with what the user makes of it."""

    def changed() -> None:
        with told():
            apply(st.session_state[key])

    st.session_state[key] = list(value) if isinstance(value, tuple) else value
    widget(label, key=key, on_change=changed, **options)


def field(widget: Callable[..., Any], label: str, path: str, shown: Any = None, **options: Any) -> None:
    """A control for one key of the experiment, such as `training.seeds`. `shown` stands in for an unset key."""
    section, key = path.split(".")
    value = getattr(getattr(current(), section), key)
    value = shown if shown is not None and value in (None, ()) else value
    control(widget, label, path, value, lambda new: edit(is_undoable=True, **{section: {key: new}}), **options)


def split_list(text: str) -> list[str]:
    """Return the items of a typed list. A semicolon separates them, and so does a comma with a space after it."""
    return [item.strip() for item in re.split(r";|,(?=\s|$)", text) if item.strip()]


def numbers(text: str, what: str) -> list[float]:
    try:
        return [float(item) for item in split_list(text)]
    except ValueError:
        raise UserError(f"{what} must be a list of numbers such as “18.5, 25, 30”, not {text!r}.") from None


def typed_numbers(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:.12g}" for value in values)
