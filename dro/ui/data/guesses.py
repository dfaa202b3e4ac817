"""The "Check these" list: every guess that could change a result, each with one control."""

from functools import partial

import streamlit as st

from dro.data.guesses import Guess, list_guesses
from dro.data.loading import load_source
from dro.data.source import Source
from dro.data.table import Table
from dro.figures.text import plain
from dro.ui import draft
from dro.ui.data.columns import table_or_problem
from dro.ui.shell import say

MAX_CONTROL_COUNT = 60
MAX_UNSCROLLED_COUNT = 5


def render_guesses(source: Source, table: Table | None) -> None:
    if not (guesses := list_guesses(draft.current().data, source, table)):
        return
    say(f"Check these ({len(guesses):,})", "title")
    with st.container(border=True, height="content" if len(guesses) <= MAX_UNSCROLLED_COUNT else 300, gap="xsmall"):
        for guess in guesses[:MAX_CONTROL_COUNT]:
            _render_guess(guess)
        if remaining := guesses[MAX_CONTROL_COUNT:]:
            st.caption("Change these in the table of columns below.")
            st.text("\n".join(guess.describe() for guess in remaining))


def _render_guess(guess: Guess) -> None:
    evidence, control = st.columns([3, 1], vertical_alignment="center")
    evidence.markdown(f"**{plain(guess.evidence)}**" if guess.is_question else plain(guess.evidence))
    draft.control(
        control.selectbox,
        plain(f"{guess.kind.replace('_', ' ').capitalize()} {guess.subject}"),
        f"guess {guess.kind} {guess.subject}",
        guess.selected,
        partial(_choose_option, guess),
        options=list(guess.options),
        label_visibility="collapsed",
        help="Reverses this guess.",
    )


def _choose_option(guess: Guess, label: str) -> None:
    """The guess is listed again first, since another tab may have edited the draft since it was drawn."""
    data = draft.current().data
    guesses = list_guesses(data, load_source(data), table_or_problem(data)[0])
    current = next((each for each in guesses if (each.kind, each.subject) == (guess.kind, guess.subject)), guess)
    draft.edit(data=current.options[label])
