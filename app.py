"""DRO Workbench: navigation and HTTP middleware. Start it with `dro app` or `streamlit run app.py`."""

import os

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from dro.ui import crashes, shell
from dro.ui.http import LOOPBACK, OwnerOnly, OwnPagesOnly, routes
from dro.ui.warm import warm_up

PAGES = ("start", "data", "domains", "graph", "train", "results", "clinic", "papers")


def main() -> None:
    # An emoji, because a Material icon would be fetched from the internet.
    st.set_page_config(page_title="DRO Workbench", page_icon="🩺", layout="wide")
    pages = [st.Page(f"pages/{name}.py", title=name.title(), default=name == "start") for name in PAGES]
    page = st.navigation(pages, position="top")
    shell.show(page.run)
    warm_up(worker=page.title in ("Start", "Train"))


# The pages' matrix products are small, and a second thread would wait for a core that the browser or the trainer holds.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
crashes.keep_out_of_logs()
app = st.App(
    main,
    on_script_error=crashes.show,
    routes=routes(PAGES),
    middleware=[
        Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK),
        Middleware(OwnPagesOnly),
        Middleware(OwnerOnly),
    ],
)
