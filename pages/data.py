"""Which table, which outcome, which inputs?"""

import streamlit as st

from dro.data import loading
from dro.data.overview import PREVIEW_ROWS, preview
from dro.figures.text import plain
from dro.ui import draft, offline, shell
from dro.ui.data import columns, guesses, rows
from dro.ui.data import source as sources

draft.render_heading("Data", "Which table, which outcome, which inputs?")
sources.choose()
if loading.is_built_in(draft.current().data):
    offline.require(draft.current().data.source)
else:
    sources.reading()
    sources.with_outcome()

data = draft.current().data
source = loading.load_source(data)
table, problem = columns.table_or_problem(data)
columns.outcome(source, table)
if not (has_outcome := bool(data.target or source.target)):
    st.warning("Which column is the outcome? No name makes it evident, so choose it above.")
guesses.render_guesses(source, table)
if table:
    outcome = f"{len(table.classes)} classes" if table.classes else "a number to predict"
    st.markdown(f"**{len(table.frame):,} of {len(source.frame):,} rows**, {len(table.features):,} inputs, {outcome}.")
elif has_outcome:
    st.error(plain(problem))
columns.inputs(source, table)
shell.notes(table.notes if table else source.notes)
shell.tabs(
    {
        "Preview": lambda: shell.table(preview(source.frame.iloc[:PREVIEW_ROWS, :100])),
        "Relabel values": rows.relabel,
        "Filter rows": lambda: rows.filters(source),
        "Noise and centring" if source.windows else "Label noise": lambda: rows.experiments(source),
    },
    "data tabs",
)
st.page_link("pages/domains.py", label="Next: choose the groups →")
