import sys

import pytest
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from dro.files import home
from tests.helpers import ROOT


class Dashboard:
    """The whole app, navigation included, without a browser."""

    def __init__(self, folder):
        # `st.App` hides its pages from AppTest, so a plain script calls `main`, with the pages beside it.
        self._script = folder / "main.py"
        self._script.write_text("from app import main\nmain()\n")
        (folder / "pages").mkdir()
        for page in (ROOT / "pages").glob("*.py"):
            (folder / "pages" / page.name).write_bytes(page.read_bytes())

    def open(self, page, draft=None, run=None, **state):
        self.app = AppTest.from_file(self._script, default_timeout=120)
        for key, value in (state | {"draft": draft, "run": run and run.id}).items():
            if value:
                self.app.session_state[key] = value
        return self.go(page)

    def go(self, page):
        self.app.switch_page(f"pages/{page}.py")
        return self._drawn()

    def tab(self, key, title):
        self.app.session_state[key] = title
        return self._drawn()

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self._drawn()

    def press(self, label):
        self.widget("button", label).click()
        return self._drawn()

    def widget(self, kind, label):
        return next(widget for widget in self.app.get(kind) if widget.label == label)

    @property
    def draft(self):
        return self.app.session_state["draft"]

    @property
    def text(self):
        parts = [element.proto.body for element in self.app.get("html")]
        parts += [
            each.value
            for kind in ("markdown", "caption", "text", "info", "warning", "error")
            for each in self.app.get(kind)
        ]
        parts += [each.value.to_csv() for each in self.app.dataframe]
        return "\n".join(parts).replace("\\", "").replace("\u2060", "")

    @property
    def plots(self):
        return len(self.app.get("plotly_chart"))

    def _drawn(self):
        self.app.run()
        assert not self.app.exception, "The log has the cause."
        return self


@pytest.fixture
def dashboard(tmp_path, monkeypatch):
    # As under `st.App`: otherwise a folder called pages would take the place of the navigation.
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
    for path in (home() / "draft.json", *home("drafts").iterdir()):
        path.unlink(missing_ok=True)
    return Dashboard(tmp_path)


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """AppTest leaves its script as `__main__`, which processes that later tests spawn would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
