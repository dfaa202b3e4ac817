"""Editing an experiment against its table: guesses are stored, and references follow what they refer to.

What an edit invalidates is in `dro.invalidation`.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dro.data import loading
from dro.data.kinds import as_category
from dro.data.table import PATIENT_EXCLUSION, load_table
from dro.errors import UserError
from dro.experiment import Data, Experiment
from dro.groups.study import study_of
from dro.invalidation import USER_EXCLUSION, Keys, drop_file_guesses


@dataclass(frozen=True)
class Edit:
    experiment: Experiment
    messages: tuple[str, ...] = ()
    """What else the edit changed, for the user."""


def pin_guesses(experiment: Experiment) -> Experiment:
    """Return `experiment` with the guesses about its file written out, so that no later edit makes them again."""
    data = experiment.data
    if loading.is_built_in(data):
        return experiment
    keys = experiment.to_dict()
    with suppress(UserError):  # Whatever was guessed before the error is kept.
        cells = loading.load_cells(data)
        parts = {"member": cells.members, "sheet": cells.sheets}
        reading = {key: cells.guesses[key] for key, options in parts.items() if options[1:]}
        if any(finding.kind == "encoding" for finding in cells.findings):
            reading["encoding"] = cells.guesses["encoding"]
        keys["data"]["read"] = reading | keys["data"].get("read", {})
        findings = loading.load_source(data).findings
        keys["data"]["missing"] = {f.subject: f.values for f in findings if f.kind == "missing_codes"} | data.missing
        keys["data"]["merge_case"] = {f.subject: f.is_applied for f in findings if f.kind == "case"} | data.merge_case
        table = load_table(data)
        keys["data"] |= _pin_positive(data) | {"patient": table.patient or data.patient}
        reasons = {name: reason for name, reason in table.left_out.items() if name not in table.source.left_out}
        if data.features is None:
            keys["data"]["exclude"] = {n: r for n, r in reasons.items() if r != PATIENT_EXCLUSION} | data.exclude
    return Experiment.from_dict(keys)


def apply_edit(before: Experiment, **sections: Keys) -> Edit:
    """Return `before` with some keys replaced, as `Experiment.changed` does, and its references carried over."""
    data_keys = sections.get("data", {})
    if "value_labels" in data_keys:
        before = _refer_to_codes(before)
    if "target" in data_keys:
        before = _list_exclusions(before)
    after = before.changed(**sections)
    if "column_labels" in data_keys:
        after = _rename_columns(after, before.data.column_labels)
    if "value_labels" in data_keys:
        after = _relabel_rule(after, before.data)
    edit = _carry_group_references(before, after, sections)
    return Edit(pin_guesses(edit.experiment), edit.messages)


def replace_file(before: Experiment, source_keys: Keys) -> Edit:
    """Return the choices of `before` for the file that `source_keys` names if they all fit it, or start afresh."""
    fresh = Experiment.from_dict({"data": source_keys})
    if loading.is_built_in(before.data) or not before.data.target:
        return Edit(pin_guesses(fresh))
    keys = drop_file_guesses(_list_exclusions(before).to_dict())
    parts = keys["data"]["read"] if source_keys["source"] == before.data.source else {}
    keys["data"] |= {"read": parts} | source_keys
    try:
        carried = Experiment.from_dict(keys)
        study_of(carried).check()
    except UserError as error:
        return Edit(pin_guesses(fresh), (f"Your earlier choices do not fit this table, so they were reset. {error}",))
    sheet = f"the sheet {carried.data.read.sheet!r}, " if carried.data.read.sheet else ""
    message = (
        f"Kept from before: {sheet}the outcome, types, labels, filters, the columns that you excluded, groups, split "
        "and training. The other columns were checked again for leaks."
    )
    return Edit(pin_guesses(carried), (message,))


def _pin_positive(data: Data) -> Keys:
    classes = load_table(data).classes
    return {"positive": classes[1:]} if len(classes) == 2 and not (data.positive or data.positive_codes) else {}


def _list_exclusions(experiment: Experiment) -> Experiment:
    """Turn a full list of inputs, which would override any new screening, into the columns that the user excluded."""
    data, exclude = experiment.data, dict(experiment.data.exclude)
    if data.features is None:
        return experiment
    with suppress(UserError):
        table = load_table(data)
        exclude |= {name: reason for name, reason in table.excluded.items() if reason == USER_EXCLUSION}
    return experiment.changed(data={"features": None, "exclude": exclude})


def _refer_to_codes(experiment: Experiment) -> Experiment:
    """Make the filters and the positive class name the file's own values, which no label changes."""
    data, keys = experiment.data, experiment.to_dict()

    def find_codes(column: str, labels: tuple[str, ...]) -> list[str]:
        name = data.get_file_name(column)
        values, renames = as_category(loading.load_unlabelled(data).frame[name]), data.value_labels.get(name, {})
        current = {code: renames.get(code, code) for code in values.cat.categories}
        unknown = [label for label in labels if label not in current.values()]
        return [code for code, label in current.items() if label in labels] + unknown

    with suppress(UserError, KeyError):  # An experiment that does not load has nothing to keep stable.
        for rule, rule_keys in zip(data.filters, keys["data"].get("filters", ()), strict=True):
            if rule.values is not None:
                rule_keys |= {"codes": find_codes(rule.column, rule.values), "values": None}
        if positive := data.positive or _pin_positive(data).get("positive"):
            keys["data"] |= {"positive_codes": find_codes(load_table(data).targets[0], positive), "positive": []}
    return Experiment.from_dict(keys)


def _rename_columns(experiment: Experiment, old_labels: dict[str, str]) -> Experiment:
    keys, new_labels = experiment.model_dump(mode="json"), experiment.data.column_labels
    renames = {old_labels.get(name, name): new_labels.get(name, name) for name in old_labels | new_labels}
    data, groups = keys["data"], keys["groups"]
    data["patient"] = renames.get(data["patient"], data["patient"])
    for section, key in (
        (data, "target"),
        (data, "features"),
        (data, "include"),
        (groups, "by"),
        (groups, "cluster_on"),
    ):
        section[key] = section[key] and [renames.get(column, column) for column in section[key]]
    for section, key in ((data, "exclude"), (groups, "bands")):
        section[key] = {renames.get(column, column): value for column, value in section[key].items()}
    for condition in data["filters"] + groups["rule"]:
        condition["column"] = renames.get(condition["column"], condition["column"])
    return Experiment.from_dict(keys)


def _relabel_rule(experiment: Experiment, old: Data) -> Experiment:
    keys = experiment.to_dict()
    for condition in keys.get("groups", {}).get("rule", ()):
        name = old.get_file_name(condition["column"])
        before, after = old.value_labels.get(name, {}), experiment.data.value_labels.get(name, {})
        renames = {before.get(code, code): after.get(code, code) for code in before | after}
        if condition.get("values"):
            condition["values"] = [renames.get(value, value) for value in condition["values"]]
    return Experiment.from_dict(keys)


def _carry_group_references(before: Experiment, after: Experiment, sections: Keys) -> Edit:
    """The held-out groups and the edges follow their rows to the groups' new names."""
    held_out = () if "split" in sections or before.data.source != after.data.source else before.split.test_groups
    is_graph_edit = {"edges", "neighbours"} & sections.get("groups", {}).keys()
    edges = before.groups.edges if isinstance(before.groups.edges, tuple) and not is_graph_edit else ()
    if not (held_out or edges) or "generated_groups" in sections.get("data", {}):
        return Edit(after)
    try:
        overlap = _count_shared_rows(before, after)
    except UserError:  # The page shows why.
        is_dropped = held_out and not after.split.test_groups
        return Edit(after, ("No group is held out any more, so random rows are tested.",) if is_dropped else ())
    if overlap is None:
        return Edit(
            after.changed(
                split={"test_groups": held_out or after.split.test_groups},
                groups={"edges": edges or after.groups.edges},
            )
        )
    messages = []
    if held_out:
        shares = overlap[overlap.index.isin(held_out)].sum() / overlap.sum()
        is_exact, names = shares.isin((0, 1)).all(), list(shares.index[shares > 0.5])
        if not is_exact and "value_labels" in sections.get("data", {}) and after.groups.by:
            raise UserError("That label would merge a held-out group with one that trains. Change the split first.")
        names = names if len(names) < len(shares) else []
        after = after.changed(split={"test_groups": names})
        if not names:
            messages.append("The held-out groups no longer exist, so random rows are tested. Choose others on Domains.")
        elif not is_exact:
            messages.append(f"The groups changed. Held out now, as most of their rows were: {', '.join(names[:12])}.")
    if edges:
        renames = {old: row.idxmax() for old, row in overlap.iterrows() if np.count_nonzero(row) == 1}
        is_intact = len(set(renames.values())) == len(renames) and all(
            name in renames for edge in edges for name in edge
        )
        after = after.changed(
            groups={"edges": [[renames[name] for name in edge] for edge in edges] if is_intact else None}
        )
        if not is_intact:
            messages.append("Your edges link groups that no longer exist, so they were dropped. Undo brings them back.")
    return Edit(after, tuple(messages))


def _count_shared_rows(before: Experiment, after: Experiment) -> pd.DataFrame | None:
    """Return `[old group, new group]`, or None if the edit left the groups as they were."""
    old, new = study_of(before), study_of(after)
    if old.grouping is new.grouping:
        return None
    old_names, new_names = (
        pd.Series(pd.Categorical.from_codes(study.grouping.ids, study.grouping.names), study.table.frame.index)
        for study in (old, new)
    )
    return pd.crosstab(old_names, new_names)
