"""An error that is the program's fault: the page gets its message, and the log only its place."""

import logging

import streamlit as st

from dro.errors import for_the_log
from dro.figures.text import plain


def show(error: Exception) -> bool:
    st.error(plain(f"Something went wrong in DRO Workbench; your runs are safe. {type(error).__name__}: {error}"))
    return True


def keep_out_of_logs() -> None:
    logging.getLogger("streamlit.error_util").addFilter(_without_message)


def _without_message(record: logging.LogRecord) -> bool:
    if record.exc_info and record.exc_info[1]:
        record.msg, record.args, record.exc_info = for_the_log(record.exc_info[1]), (), None
    return True
