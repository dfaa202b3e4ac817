"""What a reader returns: a file's cells, with what was guessed and what was skipped."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import IO

import pandas as pd

from dro.data.findings import Finding
from dro.data.inputs import Array
from dro.errors import UserError, unknown

Opener = Callable[[], IO[bytes]]
Line = tuple[int, list[str]]
"""A line's number in the file, and its cells."""
ExpectedColumns = Mapping[str, Collection[str]]
"""By case-folded header, the values that a column is known to hold."""


@dataclass
class Cells:
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Text, where the format has no types."""
    guesses: dict[str, object] = field(default_factory=dict)
    """The value that was used for each key of `Reading` that applies to the format."""
    members: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    code_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By column, the label of each code, from a Stata, SPSS or SAS file."""
    row_indices: Array | None = None
    """Each row's index among the file's records, if blank records were skipped."""


class ReadError(UserError):
    """Carries what was learned before the error, so that another sheet or zip member can be offered."""

    cells: Cells


def choose_part(kind: str, requested: str | None, ranks: Mapping[str, tuple[bool, int]]) -> str:
    """Return the `requested` sheet or zip member, or else the one with the highest rank."""
    if not ranks:
        raise UserError(f"There is no {kind} to read.")
    if requested is not None and requested not in ranks:
        raise unknown(kind, requested, ranks)
    return requested or max(ranks, key=ranks.__getitem__)
