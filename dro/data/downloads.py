"""Fetching a data set's files. Apart from a Dask cluster, nothing else opens a connection."""

import hashlib
import time
from pathlib import Path
from urllib.parse import urlsplit

import pooch

from dro.data.catalogue import Download
from dro.errors import UserError
from dro.files import downloads, replacing, saving

RETRY_DELAYS_SECONDS = (1.0, 3.0)


def fetch(file: Download) -> None:
    """Try each address in turn, and again after a delay if its failure may be temporary."""
    path, causes, urls = downloads() / file.name, {}, list(file.urls)
    downloader = pooch.HTTPDownloader(timeout=20)
    for delay_seconds in (0.0, *RETRY_DELAYS_SECONDS):
        time.sleep(delay_seconds if urls else 0)
        for url in list(urls):
            try:
                pooch.retrieve(url, f"sha256:{file.sha256}", fname=path.name, path=path.parent, downloader=downloader)
                return
            except (OSError, ValueError) as error:
                causes[url], is_temporary = _describe_failure(error)
                if not is_temporary:
                    urls.remove(url)
    failures = "; ".join(f"{urlsplit(url).hostname}: {cause}" for url, cause in causes.items())
    raise UserError(
        f"Could not download {path.name} ({failures}). Get it from {file.url} and upload it on the Data page, "
        f"or save it as {path}."
    )


def _describe_failure(error: Exception) -> tuple[str, bool]:
    """Return the cause, and whether another attempt could succeed."""
    if (response := getattr(error, "response", None)) is not None:
        status = response.status_code
        return f"HTTP {status} {response.reason}".strip(), status in (408, 429) or status >= 500
    if "hash" in str(error).lower():
        return "its checksum differs", False
    return type(error).__name__, True


def accept(file: Download, content: bytes) -> None:
    """Keep a file that the user fetched. A table is judged on its columns when it is loaded."""
    if file.name.endswith(".pkl"):
        check_sum(file, content)
    path = downloads() / file.name
    with saving():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)


def check_sum(file: Download, content: bytes) -> bytes:
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise UserError(f"{file.name} is not the published file, so it is not opened. Get it from {file.url}.")
    return content


def path_of(file: Download) -> Path:
    return downloads() / file.name
