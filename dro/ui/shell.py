"""What surrounds every page: its style, and the one place where a user's mistake is shown."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from dro.errors import UserError
from dro.figures.text import plain, safe_csv

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


def show(page: Callable[[], None]) -> None:
    st.html(Path(__file__).with_name("style.css"))
    with st.container(key="messages"):
        for kind, message in st.session_state.pop("told", []):
            getattr(st, kind)(plain(message))
    with explained():
        page()


@contextmanager
def explained() -> Iterator[None]:
    """Shows a mistake where it arises, and lets the rest of the page go on."""
    try:
        yield
    except UserError as error:
        st.error(plain(error))


@contextmanager
def told() -> Iterator[None]:
    """For callbacks: shows a mistake at the top of the page that is drawn next."""
    try:
        yield
    except UserError as error:
        tell(str(error), "error")


def tell(message: str, kind: str = "info") -> None:
    st.session_state.setdefault("told", []).append((kind, message))


def heading(title: str, question: str) -> None:
    st.html(f'<div class="heading"><h1>{title}</h1><p>{question}</p></div>')


def say(text: str, style: str) -> None:
    """Text in one of the style sheet's classes."""
    st.html(f'<p class="{style}">{escape(text)}</p>')


def notes(lines: list[str] | tuple[str, ...], shown: int = 3) -> None:
    if lines[:shown]:
        st.caption("  \n".join(map(plain, lines[:shown])))
    if rest := lines[shown:]:
        st.expander(f"{len(rest)} more notes", type="compact").text("\n".join(rest))


def plot(figure: "go.Figure", key: str) -> None:
    st.plotly_chart(
        figure,
        key=key,
        config={"displaylogo": False, "showSendToCloud": False, "modeBarButtons": [["toImage", "resetScale2d"]]},
    )


def table(frame: "pd.DataFrame", **options: Any) -> None:
    st.dataframe(frame, hide_index=True, placeholder="", height="content" if len(frame) <= 18 else 480, **options)


def words_table(frame: "pd.DataFrame") -> None:
    """For a few rows of text, which wraps where `table` would cut it off."""
    if len(frame) > 30:
        table(frame)
    else:
        st.html(frame.to_html(index=False, na_rep="", border=0, classes="words"))


def csv_button(label: str, frame: "Callable[[], pd.DataFrame]", name: str) -> None:
    """The only way that a table leaves the page, since it is safe to open in a spreadsheet."""
    st.download_button(
        label,
        lambda: BOM_UTF8 + safe_csv(frame()),
        name,
        "text/csv",
        on_click="ignore",
        help="Saves a CSV file that is safe to open in a spreadsheet.",
    )


def tabs(sections: dict[str, Callable[[], None]], key: str) -> None:
    """Only the open tab is drawn; the others cost nothing."""
    for draw, tab in zip(sections.values(), st.tabs(list(sections), key=key, on_change="rerun"), strict=True):
        if tab.open:
            with tab, explained():
                draw()


def release_uploaded_files() -> None:
    """Drop this session's uploads from the server's memory, where Streamlit keeps them until the session ends."""
    if (context := get_script_run_ctx()) and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_session_files(context.session_id)
