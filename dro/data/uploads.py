"""Files that were uploaded in the browser, kept under their fingerprint. A name never becomes a path."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dro.data.formats import MAX_BYTES
from dro.errors import UserError, within_limit
from dro.files import home, make_temporary_path, read_json, remove_orphaned_files, replacing, saving, write_json


def keep(name: str, content: bytes | memoryview) -> str:
    within_limit(len(content), MAX_BYTES, f"bytes in {name!r}")
    upload = hashlib.sha256(content).hexdigest()[:32]
    remove_orphaned_files()
    with saving(), replacing(path_of(upload)) as temporary_path:
        temporary_path.write_bytes(content)
        # The name is written first, so that a crash cannot leave stored rows that no menu lists.
        write_json(path_of(upload).with_suffix(".json"), name)
    return upload


def path_of(upload: str) -> Path:
    return home("uploads") / upload


def names() -> dict[str, str]:
    """Each upload's file name."""
    found = {}
    for path in sorted(home("uploads").glob("*.json")):
        try:
            found[path.stem] = read_json(path)
        except UserError:
            found[path.stem] = "(unnamed upload)"
    return found


def remove(upload: str) -> None:
    for suffix in ("", ".json"):
        path_of(upload).with_suffix(suffix).unlink(missing_ok=True)


@contextmanager
def borrowed(content: bytes | memoryview) -> Iterator[Path]:
    """A private file for an upload that is read once and not kept."""
    path = make_temporary_path(home("scratch"))
    try:
        with saving():
            path.write_bytes(content)
        yield path
    finally:
        path.unlink(missing_ok=True)
