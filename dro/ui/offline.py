"""Getting a data set's files: by download, or by upload when that fails."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from dro.data.catalogue import DATASETS, Download
from dro.errors import UserError
from dro.ui.shell import explained, tell, told


def download_button(label: str, sources: list[str], key: str, **options: Any) -> None:
    if st.button(label, key=key, help="Fetches the published files once, for use offline.", **options):
        from dro.data import downloads

        for source in sources:
            with told(), st.spinner(f"Downloading {DATASETS[source].title}"):
                for file in DATASETS[source].missing:
                    downloads.fetch(file)
        st.rerun()


def require(source: str) -> None:
    """Stops the page with the means to get the data set, unless it is here."""
    if source in DATASETS and DATASETS[source].missing:
        st.info(f"{DATASETS[source].title} is not on this machine yet.")
        download_button("Download", [source], "download", type="primary")
        with st.expander("No connection? Fetch the files elsewhere and upload them"):
            for file in DATASETS[source].missing:
                with explained():
                    _upload(source, file)
        st.stop()


def _upload(source: str, file: Download) -> None:
    from dro.data import downloads, loading
    from dro.experiment import Data

    name = PurePath(file.name).name
    st.text(f"{name}: {file.url}")
    key = f"upload {file.name} {st.session_state.get('refused files', 0)}"
    if upload := st.file_uploader(f"Upload `{name}`", key=key, help="The file from the address above."):
        downloads.accept(file, upload.getvalue())
        try:
            if not DATASETS[source].missing:
                loading.load_unlabelled(Data(source=source))
        except UserError as error:
            downloads.path_of(file).unlink()
            st.session_state["refused files"] = st.session_state.get("refused files", 0) + 1
            tell(str(error), "error")
        st.rerun()
