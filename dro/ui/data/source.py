"""Choosing a table: a built-in data set, or the user's own file."""

from collections.abc import Callable

import streamlit as st

from dro.data import loading, uploads
from dro.data.catalogue import DATASETS
from dro.data.cells import ReadError
from dro.data.guesses import ENCODINGS
from dro.data.outcomes import find_evident_outcome
from dro.data.sets import dg
from dro.errors import UserError
from dro.experiment import MAX_GROUPS, Experiment, presets
from dro.figures.text import plain
from dro.groups.edits import replace_file
from dro.runs import drafts
from dro.runs.submission import delete_upload, runs_of_upload
from dro.ui import draft
from dro.ui.shell import release_uploaded_files, tell, told

_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar", " ": "Space"}


def choose() -> None:
    data, stored = draft.current().data, uploads.names()
    titles = {name: f"{entry.title}{' (to download)' * bool(entry.missing)}" for name, entry in DATASETS.items()}
    titles |= {upload: f"{name} (upload {upload[:4]})" for upload, name in stored.items()}
    titles.setdefault(data.upload or data.source, data.source)
    left, right = st.columns(2, vertical_alignment="top")
    with left:
        draft.control(
            st.selectbox,
            "Data set",
            "source",
            data.upload or data.source,
            lambda key: _use_upload(stored[key], key) if key in stored else _use_built_in(key),
            options=list(titles),
            format_func=titles.get,
            help="A built-in data set, or a file that you uploaded.",
        )
    key = f"file {st.session_state.get('uploads', 0)}"
    right.file_uploader(
        "Or your own file: CSV, TSV, zip, Excel, Parquet, Stata, SPSS or SAS",
        key=key,
        on_change=told()(_keep),
        args=(key,),
        help="It stays on this machine.",
    )
    if loading.is_built_in(data):
        dataset = DATASETS[data.source]
        left.caption(plain(f"{dataset.about} {dataset.nature.capitalize()}. {dataset.credit}"))
    if data.source == "dg-generated":
        draft.control(
            left.number_input,
            "Groups",
            "generated groups",
            data.generated_groups,
            lambda count: draft.edit(data={"generated_groups": count}, split={"test_groups": dg.held_out(count)}),
            min_value=2,
            max_value=MAX_GROUPS,
            help="How many groups to simulate; the first six train.",
        )
    if data.upload in stored:
        with left.popover("Delete this upload"):
            st.write(f"This deletes the file and its runs ({len(runs_of_upload(data.upload))}) from this machine.")
            st.button("Delete for good", on_click=told()(_delete), args=(data.upload,), help="This cannot be undone.")


def reading() -> None:
    """Each guess about the file, open to correction. It is drawn even when the file cannot be read."""
    data, cells, failed = draft.current().data, None, True
    try:
        cells = loading.load_cells(data)
        loading.load_unlabelled(data)
        failed = False
    except UserError as error:
        cells = error.cells if isinstance(error, ReadError) else cells
    guesses = cells.guesses if cells else {}

    def setting(widget: Callable[..., object], label: str, key: str, help: str, **options: object) -> None:
        def apply(value: object) -> None:
            read = data.read.model_dump() | {key: value} | ({"sheet": None} if key == "member" else {})
            _use_file(draft.current(), {"source": data.source, "upload": data.upload, "read": read})

        value = getattr(data.read, key)
        draft.control(
            widget, label, f"read {key}", guesses.get(key) if value is None else value, apply, help=help, **options
        )

    with st.expander("How the file is read", expanded=failed), st.container(horizontal=True):
        if cells and cells.members[1:]:
            setting(st.selectbox, "File in the zip", "member", "The largest by default.", options=cells.members)
        if cells and cells.sheets[1:]:
            setting(st.selectbox, "Sheet", "sheet", "The largest visible one by default.", options=cells.sheets)
        is_unknown_format = not (guesses.keys() - {"member"})
        if (is_unknown_format and failed) or "encoding" in guesses:
            encodings = list(dict.fromkeys(filter(None, [data.read.encoding, guesses.get("encoding"), *ENCODINGS])))
            setting(st.selectbox, "Encoding", "encoding", "Change it if accents look wrong.", options=encodings)
        if (is_unknown_format and failed) or "separator" in guesses:
            setting(
                st.selectbox,
                "Separator",
                "separator",
                "What stands between cells.",
                options=_SEPARATORS,
                format_func=_SEPARATORS.get,
            )
        if failed or "header_row" in guesses:
            setting(
                st.number_input, "Header line", "header_row", "Its number, or 0 if there is none.", min_value=0, step=1
            )
        marks = {".": "Point", ",": "Comma"}
        draft.field(
            st.selectbox,
            "Decimal mark",
            "data.decimal",
            options=marks,
            format_func=marks.get,
            index=None,
            placeholder="As found",
            help="Decides what 1,234 means.",
        )
        orders = {True: "Day first", False: "Month first"}
        draft.field(
            st.selectbox,
            "Dates",
            "data.day_first",
            options=orders,
            format_func=orders.get,
            index=None,
            placeholder="As found",
            help="Decides what 01/02/2024 means.",
        )


def with_outcome() -> None:
    """Take the outcome of a file that has none yet from its name, if that is evident."""
    data = draft.current().data
    source = loading.load_source(data)
    if not data.target and not source.target and (guess := find_evident_outcome(source.frame)):
        draft.edit(data={"target": guess}, is_undoable=False)
        st.info(plain(f"We took “{guess}” for the outcome, by its name. If it is not, choose another below."))


def _keep(key: str) -> None:
    if file := st.session_state[key]:
        st.session_state.uploads = st.session_state.get("uploads", 0) + 1  # A new key empties the widget.
        release_uploaded_files()
        _use_upload(file.name, uploads.keep(file.name, file.getbuffer()))


def _use_built_in(source: str) -> None:
    known = (preset.experiment for preset in presets().values() if preset.experiment.data.source == source)
    draft.replace(drafts.load_draft(source) or next(known, Experiment.from_dict({"data": {"source": source}})))


def _use_upload(name: str, upload: str) -> None:
    """Return to the upload's own draft. A new file starts from that of the last file with its name."""
    if stored_draft := drafts.load_draft(upload):
        draft.replace(stored_draft)
        return
    namesakes = [key for key, each in uploads.names().items() if each == name and drafts.get_revision(key)]
    latest = max(namesakes, key=lambda key: (drafts.get_revision(key) or (0, 0))[1], default=None)
    _use_file((latest and drafts.load_draft(latest)) or draft.current(), {"source": name, "upload": upload})


def _use_file(before: Experiment, source_keys: dict[str, object]) -> None:
    result = replace_file(before, source_keys)
    draft.replace(result.experiment)
    for message in result.messages:
        tell(message)


def _delete(upload: str) -> None:
    _use_built_in(draft.FIRST_PRESET)
    delete_upload(upload)
    release_uploaded_files()
    st.session_state["undo"] = [each for each in st.session_state.get("undo", []) if each.data.upload != upload]
