"""What an edit of an experiment invalidates. Every such rule is here, and works on the keys of an experiment file."""

from copy import deepcopy
from typing import Any

Keys = dict[str, Any]
USER_EXCLUSION = "not chosen"
"""The reason for a column that the user excluded. Every other reason in `data.exclude` is a stored guess."""

_GROUP_NAMES = ("split.test_groups", "groups.edges")
_POSITIVE = ("data.positive", "data.positive_codes")
_INVALIDATED = {
    "data.source": ("data", "groups", "split", "training.metric", "training.recipe"),
    "data.target": (*_POSITIVE, "data.task", "data.include", "training.metric"),
    "data.task": (*_POSITIVE, "training.metric"),
    "data.positive": ("data.positive_codes",),
    "data.generated_groups": _GROUP_NAMES,
    "groups.by": ("groups.clusters", "groups.cluster_on", "groups.rule", *_GROUP_NAMES),
    "groups.clusters": ("groups.by", "groups.bands", "groups.rule", *_GROUP_NAMES),
    "groups.rule": ("groups.by", "groups.bands", "groups.clusters", "groups.cluster_on", *_GROUP_NAMES),
    "groups.bands": _GROUP_NAMES,
    "groups.cluster_on": _GROUP_NAMES,
    "groups.neighbours": ("groups.edges",),
    "split.test_groups": ("split.folds", "split.leave_one_group_out"),
    "split.leave_one_group_out": ("split.folds", "split.test_groups"),
    "split.folds": ("split.leave_one_group_out", "split.test_groups"),
}


def drop_outdated(keys: Keys, edits: Keys) -> Keys:
    """Return a copy of `keys` without those that `edits`, which holds new values by section, makes meaningless."""
    kept = deepcopy(keys)
    for section, values in edits.items():
        for key, value in values.items():
            old = 1 if key == "folds" else keys.get(section, {}).get(key)  # One fold suits any split.
            if value and (list(value) if isinstance(value, tuple) else value) != old:
                _drop_paths(kept, _INVALIDATED.get(f"{section}.{key}", ()))
                _drop_entries(kept, f"{section}.{key}", value)
    return kept


def drop_file_guesses(keys: Keys) -> Keys:
    """Return a copy of `keys` for another version of the file, whose columns must be screened again.

    The sheet and the zip member stay, and so do the columns that the user excluded.
    """
    kept = deepcopy(keys)
    _drop_paths(kept, ("data.include", "data.features"))
    _drop_guessed_exclusions(kept["data"])
    kept["data"]["read"] = {
        key: value for key, value in kept["data"].get("read", {}).items() if key in ("sheet", "member")
    }
    return kept


def _drop_paths(keys: Keys, paths: tuple[str, ...]) -> None:
    for path in paths:
        section, _, key = path.partition(".")
        (keys.get(section, {}) if key else keys).pop(key or section, None)


def _drop_entries(keys: Keys, path: str, value: Any) -> None:
    """Drop the entries for single columns that the new `value` at `path` outdates."""
    data, groups = keys.get("data", {}), keys.get("groups", {})
    if path == "data.target":
        _drop_guessed_exclusions(data)
        if "cluster_on" in groups:
            targets = [value] if isinstance(value, str) else value
            groups["cluster_on"] = [name for name in groups["cluster_on"] if name not in targets]
    elif path == "data.types" and isinstance(value, dict):
        for name in (name for name in value if value[name] != data.get("types", {}).get(name)):
            label = data.get("column_labels", {}).get(name, name)
            groups.get("bands", {}).pop(label, None)
            if data.get("exclude", {}).get(label, USER_EXCLUSION) != USER_EXCLUSION:
                del data["exclude"][label]


def _drop_guessed_exclusions(data: Keys) -> None:
    if "exclude" in data:
        data["exclude"] = {name: reason for name, reason in data["exclude"].items() if reason == USER_EXCLUSION}
