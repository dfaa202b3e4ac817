"""Getting ready for the next click, once a page is on screen."""

import gc
import time
from contextlib import suppress
from functools import cache
from importlib import import_module

import streamlit as st

from dro.errors import UserError
from dro.files import remove_orphaned_files
from dro.runs.launch import ensure_worker
from dro.runs.memory import keep_freed_buffers
from dro.runs.store import queued_runs


def warm_up(*, worker: bool) -> None:
    _leave_the_cores_to_the_first_paint()
    if worker:
        with suppress(UserError):  # Train reports it, if it matters.
            ensure_worker(replace_outdated=not queued_runs())
    _preload()
    st.empty()  # Ends this script run if a click has started another, whose fragments it would otherwise clear.


@cache
def _leave_the_cores_to_the_first_paint() -> None:
    time.sleep(0.7)


@cache
def _preload() -> None:
    for module in ("dro.runs.submission", "dro.ui.results.groups", "dro.ui.clinic.story", "dro.ui.takeaway"):
        import_module(module)
    from dro.evaluation.intervals import extra_copies
    from dro.figures.style import figure

    with suppress(UserError):
        remove_orphaned_files()
    keep_freed_buffers()
    extra_copies()
    figure([{"marker": {}, "line": {}, "error_x": {}}, {"type": "bar"}, {"type": "heatmap"}], xaxis={}, shapes=[{}])
    gc.freeze()  # A full collection would walk all the libraries' objects, in the middle of some click.
