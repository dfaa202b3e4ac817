"""The stored drafts: one experiment for each data set, and the one that was edited last."""

import hashlib
from contextlib import suppress
from pathlib import Path

from dro.errors import UserError
from dro.experiment import Experiment
from dro.files import home, read_json, write_json


def get_key(experiment: Experiment) -> str:
    """Return the upload's fingerprint, or else the data set's name."""
    return experiment.data.upload or experiment.data.source


def load_draft(key: str | None = None) -> Experiment | None:
    """Return the draft of the data set `key`, or without one the latest draft. None if it is absent or damaged."""
    with suppress(UserError):
        return Experiment.from_dict(read_json(_get_path(key)))
    return None


def save_draft(experiment: Experiment) -> None:
    for key in (get_key(experiment), None):
        write_json(_get_path(key), experiment.to_dict())


def get_revision(key: str) -> tuple[int, int] | None:
    """Return a value that changes whenever the draft of `key` is saved."""
    with suppress(FileNotFoundError):
        status = _get_path(key).stat()
        return status.st_ino, status.st_mtime_ns
    return None


def delete_draft(key: str) -> None:
    _get_path(key).unlink(missing_ok=True)
    if (latest := load_draft()) and get_key(latest) == key:
        _get_path(None).unlink(missing_ok=True)


def _get_path(key: str | None) -> Path:
    return (
        home() / "draft.json"
        if key is None
        else home("drafts") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    )
