"""Where things are kept, and how a file is written so that no reader sees half of it."""

import errno
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil
from platformdirs import user_data_path

from dro.errors import UserError

ResultT = TypeVar("ResultT")
SHARING_RETRY_SECONDS = (0.002, 0.01, 0.05, 0.2, 0.5)
"""Windows refuses to replace a file that is open, and to open one that is being replaced. Both last milliseconds."""


def home(folder: str = "") -> Path:
    """`DRO_HOME` or a folder in it, readable by its owner only."""
    root = Path(os.environ.get("DRO_HOME") or user_data_path("dro-workbench", appauthor=False))
    root = root.expanduser().absolute()
    try:
        for path in (root, root / folder):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Could not create {str(root / folder)!r}: {error.strerror}. Set DRO_HOME to a writable directory."
        ) from error
    return root / folder


def downloads() -> Path:
    """`DRO_DATA`, which may be read-only."""
    return Path(os.environ.get("DRO_DATA") or home("downloads")).expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path, private to its owner, that takes the place of `path` once it is whole."""
    scratch = make_temporary_path(path.parent)
    try:
        scratch.touch(mode=0o600)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        _retry_while_shared(lambda: scratch.replace(path))
    finally:
        scratch.unlink(missing_ok=True)


def make_temporary_path(directory: Path) -> Path:
    """Return a unique path in `directory` whose name holds this process's id, for `remove_orphaned_files`."""
    return directory / f".{os.getpid()}-{uuid.uuid4().hex}.part"


def remove_orphaned_files() -> None:
    """Delete the temporary files, which may hold patient rows, of processes that no longer exist."""
    for path in {*home().glob(".*.part"), *home().glob("*/.*.part"), *home().glob("scratch/*")}:
        process_id, separator, _ = path.name.removeprefix(".").partition("-")
        if not (separator and process_id.isdecimal() and psutil.pid_exists(int(process_id))):
            with suppress(OSError):
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _retry_while_shared(operation: Callable[[], ResultT]) -> ResultT:
    for delay_seconds in SHARING_RETRY_SECONDS:
        with suppress(PermissionError):
            return operation()
        time.sleep(delay_seconds)
    return operation()


@contextmanager
def stored(path: Path) -> Iterator[Path]:
    """Turns any failure to read one of our own files into a message that names the file."""
    try:
        yield path
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The stored file {path.parent.name}/{path.name} is damaged or missing.") from error


@contextmanager
def saving() -> Iterator[None]:
    """Turns a full or read-only disk into a message."""
    try:
        yield
    except OSError as error:
        is_read_only = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
        directory = f" in {str(Path(error.filename).parent)!r}" if error.filename else ""
        advice = "Use a writable directory (see DRO_HOME)" if is_read_only else "Free some space and try again"
        raise UserError(f"Could not save{directory}: {error.strerror or error}. {advice}.") from error


def write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value), encoding="utf-8")


def read_json(path: Path) -> Any:
    with stored(path):
        return json.loads(_retry_while_shared(path.read_bytes))
