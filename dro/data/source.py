"""A typed frame, with what its makers know about it."""

from dataclasses import dataclass, field

import pandas as pd

from dro.data.findings import Finding
from dro.data.inputs import Array


@dataclass(frozen=True)
class Map:
    """A data set's own graph over the values of one column."""

    column: str
    edges: list[tuple[str, str]]
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Windows:
    """For overlapping windows of one series: which rows may train, validate and be tested."""

    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True, eq=False)
class Source:
    frame: pd.DataFrame
    target: tuple[str, ...] = ()
    positive: str | None = None
    features: tuple[str, ...] | None = None
    patient: str | None = None
    input_sets: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Named choices of inputs, to switch between with one click."""
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    habits: dict[str, str | bool] = field(default_factory=dict)
    """How the file writes numbers and dates, for reading a later one that does not show it."""
    findings: tuple[Finding, ...] = ()
    code_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By the file's column name, the label that each code of a Stata, SPSS or SAS file was given."""
    row_indices: Array | None = None
    """Each row's index among the file's records, if blank records were skipped."""
    map: Map | None = None
    windows: Windows | None = None
    nature: str = "your own data"
    credit: str = ""
    paper_recipe: str | None = None
