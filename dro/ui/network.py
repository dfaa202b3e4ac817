"""The graph as a component. pyvis's own page would fetch Bootstrap, and could not report a click."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st


def show(network: dict[str, Any], clicked: Callable[[int], None]) -> None:
    script, style = (Path(__file__).with_suffix(kind).read_text(encoding="utf-8") for kind in (".js", ".css"))
    component = st.components.v2.component("group_graph", html='<div class="graph"></div>', css=style, js=script)

    def changed() -> None:
        if (node := st.session_state["network"].clicked) is not None:
            clicked(int(node))

    component(data=network, key="network", on_clicked_change=changed)
