"""How a file is read, without training: what `dro inspect` prints and `dro.inspect` returns."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

import pandas as pd

from dro.data.guesses import list_guesses, list_notes
from dro.data.kinds import kind_of
from dro.data.lists import Lists
from dro.data.loading import load_source
from dro.data.table import load_table
from dro.experiment import Data, Experiment

MAX_LISTED_VALUE_COUNT = 1_000


def inspect(file: str | PathLike[str] | Data, target: str | Sequence[str] | None = None) -> dict[str, Any]:
    """Return the `rows`, `columns`, `guesses` and `notes` of a table, and with an outcome `target` its `inputs`."""
    keys = file.model_dump() if isinstance(file, Data) else {"source": fspath(file)}
    data = Experiment.from_dict({"data": keys | ({"target": target} if target else {})}).data
    source = load_source(data)
    table = load_table(data) if data.target or source.target else None
    return {
        "rows": len(source.frame),
        "inputs": describe_inputs(table.features, table.excluded, table.patient, table.classes) if table else {},
        "notes": list_notes(data, source, table),
        "guesses": [
            {"kind": guess.kind, "subject": guess.subject, "evidence": guess.evidence, "choice": guess.selected}
            for guess in list_guesses(data, source, table)
        ],
        "columns": {name: _describe_column(column) for name, column in source.frame.items()},
    }


def describe_inputs(
    features: Sequence[str], excluded: dict[str, str], patient: str | None, classes: Sequence[str]
) -> dict[str, Any]:
    """Return the JSON key `inputs`."""
    positive = classes[1] if len(classes) == 2 else None
    return {"features": list(features), "excluded": excluded, "patient": patient, "positive": positive}


def _describe_column(column: pd.Series) -> dict[str, Any]:
    kind = kind_of(column)
    description: dict[str, Any] = {"type": kind, "missing": int(column.isna().sum())}
    if kind in ("category", "list"):
        values = list(column.cat.categories) if kind == "category" else Lists.of(column).items
        description["values"] = values[:MAX_LISTED_VALUE_COUNT]
    elif kind != "text":
        for key, value in (("min", column.min()), ("max", column.max())):
            description[key] = None if pd.isna(value) else _format_date(value) if kind == "date" else float(value)
    return description


def _format_date(value: pd.Timestamp) -> str:
    return str(value.isoformat()).removesuffix("T00:00:00")
