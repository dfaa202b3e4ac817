"""Each row's role in each fold."""

from enum import IntEnum

import numpy as np

from dro.data.inputs import Array
from dro.data.source import Windows
from dro.errors import UserError, unknown, within_limit
from dro.experiment import Split
from dro.groups.grouping import Grouping

SMALL_TABLE = 5_000
MAX_FOLDS = 100


class Role(IntEnum):
    UNUSED = 0
    TRAIN = 1
    VALIDATION = 2
    TEST = 3


def default_folds(rows: int) -> int:
    """A small table cannot spare rows, so every one gets a held-out prediction."""
    return 5 if rows < SMALL_TABLE else 1


def held_out_groups(split: Split, names: tuple[str, ...]) -> list[list[int]]:
    """For each fold, the groups that it holds out. Empty if rows are held out at random."""
    if split.leave_one_group_out:
        within_limit(len(names), MAX_FOLDS, "groups to leave out one by one", "Pool the rare ones.")
        if len(names) < 2:
            raise UserError(f"Leaving one group out needs two groups, and there is only {names[0]!r}.")
        return [[group] for group in range(len(names))]
    for name in set(split.test_groups) - set(names):
        raise unknown("group", name, names)
    if set(split.test_groups) == set(names):
        raise UserError("Every group is held out (test_groups), so none is left to train on.")
    return [[n for n, name in enumerate(names) if name in split.test_groups]] if split.test_groups else []


def assign_roles(
    split: Split,
    grouping: Grouping,
    labels: Array | None = None,
    patients: Array | None = None,
    windows: Windows | None = None,
) -> Array:
    """`[folds, rows]` of `Role`, stratified by group and class. A patient's rows stay on one side."""
    ids = grouping.ids
    strata = ids if labels is None else ids.astype(np.int64) * (int(labels.max()) + 1) + labels
    dealer = Dealer(strata, patients, split.seed)
    everyone = np.ones(len(ids), bool)
    if held := held_out_groups(split, grouping.names):
        tests = [np.isin(ids, groups) for groups in held]
    elif windows:
        raise UserError("These rows are overlapping windows, so random test rows would leak. Hold out whole groups.")
    elif (folds := split.folds or default_folds(len(ids))) > 1:
        places = dealer.places(everyone)
        tests = [places % folds == fold for fold in range(folds)]
    else:
        tests = [dealer.share(everyone, split.test_share)]
    roles = np.zeros((len(tests), len(ids)), np.uint8)
    for fold, test in zip(roles, tests, strict=True):
        rest = ~test if patients is None else ~np.isin(patients, patients[test])
        fold[rest & (windows.train if windows else True)] = Role.TRAIN
        fold[rest & (windows.validation if windows else dealer.share(rest, split.validation_share))] = Role.VALIDATION
        fold[test & (windows.test if windows else True)] = Role.TEST
        for role in (Role.TEST, Role.TRAIN, Role.VALIDATION):
            if not (fold == role).any():
                raise UserError(f"This split of {len(ids):,} rows leaves no {role.name.lower()} rows. More are needed.")
    return roles


class Dealer:
    """Lines patients up by stratum, shuffled within each, to be dealt out like cards.

    scikit-learn's splitters refuse strata of one row, and take minutes over a million patients.
    """

    def __init__(self, strata: Array, patients: Array | None, seed: int) -> None:
        self._unit = np.arange(len(strata)) if patients is None else patients
        unit_strata = np.empty(self._unit.max() + 1, np.min_scalar_type(strata.max()))
        unit_strata[self._unit] = strata
        shuffled = np.random.default_rng(seed).permutation(len(unit_strata))
        self._line = shuffled[np.argsort(unit_strata[shuffled], kind="stable")]

    def places(self, rows: Array) -> Array:
        """Each row's patient's place in the line of those who have one of `rows`."""
        present = np.zeros(len(self._line), bool)
        present[self._unit[rows]] = True
        places = np.zeros(len(self._line), np.int64)
        places[self._line] = present[self._line].cumsum() - 1
        return places[self._unit]

    def share(self, rows: Array, share: float) -> Array:
        """Evenly spaced patients, who make up `share` of those in `rows`."""
        places = self.places(rows)
        chosen: Array = rows & (np.floor((places + 1) * share + 1e-9) > np.floor(places * share + 1e-9))
        return chosen
