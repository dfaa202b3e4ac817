"""Scoring a new table with a stored model and its stored schema."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dro.data.cells import Cells
from dro.data.columns import ColumnParser
from dro.data.copies import hash_rows
from dro.data.encoding import Values
from dro.data.guesses import describe_finding
from dro.data.kinds import as_category, kind_of, relabelled
from dro.data.measurements import get_pair_name
from dro.data.reading import read_cells
from dro.data.schema import InputColumn, Notation, find_header, parse_inputs
from dro.data.screening import is_id_column
from dro.data.sets import ddxplus
from dro.errors import UserError
from dro.evaluation.scores import DEFAULT_THRESHOLD
from dro.experiment import Reading
from dro.files import read_json
from dro.groups.grouping import distinct
from dro.groups.splits import Role
from dro.runs.records import ALIASES, FORMAT
from dro.runs.views.predictor import Predictor
from dro.runs.views.results import Results

Scorable: TypeAlias = str | PathLike[str] | pd.DataFrame
MIN_OVERLAP_Z_SCORE = 4
"""Rows equal training rows by chance where inputs are few, so the count must be this far above chance."""


@dataclass(frozen=True, eq=False)
class ScoredTable:
    frame: pd.DataFrame
    """One row for each of the input's, in order."""
    notes: list[str]


def score_table(predictor: Predictor, table: Scorable, name: str | None = None) -> ScoredTable:
    """`name` gives the format of a file whose path does not."""
    results, record = predictor.results, predictor.results.run.record
    cells, notes = _load_cells(results, table, name)
    declared = record.experiment.data.model_dump(include={"decimal", "day_first"}, exclude_none=True)
    # A file that proves another notation, as with 1,5 or 13/02/2024, overrides the stored one.
    notation: dict[str, Any] = record.habits | declared | ColumnParser(cells, record.experiment.data).notation
    inputs = parse_inputs(cells, get_input_columns(results), Notation(**notation))
    row_numbers = pd.DataFrame({"row": np.arange(1, len(inputs) + 1)})
    outputs = pd.concat([_predict(predictor, inputs), _list_unlike_training(results, inputs)], axis=1)
    ids = cells[_find_id_columns(results, cells)]
    ids.columns = distinct(["row", *outputs.columns, *ids.columns])[1 + outputs.shape[1] :]
    return ScoredTable(pd.concat([row_numbers, ids, outputs], axis=1), notes + _describe_overlap(results, inputs))


def build_template(results: Results) -> pd.DataFrame:
    """Return an empty table with the patient id, if there is one, and the columns that the model needs."""
    patient = results.run.record.patient
    id_headers = [results.run.record.experiment.data.get_file_name(patient)] if patient else []
    return pd.DataFrame(columns=[*id_headers, *(column.headers[0] for column in get_input_columns(results))])


@lru_cache(4)
def get_input_columns(results: Results) -> tuple[InputColumn, ...]:
    data, aliases, columns = results.run.record.experiment.data, _load_aliases(results), []
    by_fold = [{column.name: column for column in encoding.columns} for encoding in results.encodings]
    for name in results.material.features:
        file_name, encoded = data.get_file_name(name), [fold[name] for fold in by_fold]
        value_labels = data.value_labels.get(file_name, {})
        labels = {label: label for each in encoded if isinstance(each, Values) for label in (*each.values, *each.rare)}
        labels |= value_labels
        labels |= {alias: value_labels.get(value, value) for alias, value in aliases.get(file_name, {}).items()}
        headers = (file_name, name, ddxplus.release_name(file_name))
        missing_codes, unit = data.missing.get(file_name, ()), results.run.record.units.get(file_name, "")
        columns.append(InputColumn(name, headers, encoded[0].kind, missing_codes, labels, unit))
    return tuple(columns)


def _load_aliases(results: Results) -> dict[str, dict[str, str]]:
    record, path = results.run.record, results.run.folder / ALIASES
    if record.format < FORMAT:  # It stored none.
        return ddxplus.build_value_aliases(results.material.frame, record.credit, record.experiment.data)
    return read_json(path) if path.exists() else {}


def _load_cells(results: Results, table: Scorable, name: str | None) -> tuple[pd.DataFrame, list[str]]:
    """Return one row of cells for each record of `table`, blank ones included, and the notes on reading it."""
    if isinstance(table, pd.DataFrame):
        cells = table.reset_index(drop=True).rename(columns=str)
        for duplicate in cells.columns[cells.columns.duplicated()]:
            raise UserError(f"The table has two columns called {duplicate!r}. Rename one.")
        return cells, []
    columns = get_input_columns(results)
    expected = {header.casefold(): each.labels for each in columns for header in each.headers}
    data = results.run.record.experiment.data
    try:
        file = read_cells(Path(table), Reading(member=data.read.member, sheet=data.read.sheet), name, expected)
    except UserError:  # It need not have the training file's sheet.
        file = read_cells(Path(table), Reading(), name, expected)
    has_headers = all(find_header((*each.headers, get_pair_name(each.name)), file.frame) for each in columns)
    is_guessed = not has_headers or any(finding.kind == "encoding" for finding in file.findings)
    if is_guessed and data.read != Reading():
        with suppress(UserError):  # Nor need the corrections to the training file's layout suit it.
            file = read_cells(Path(table), data.read, name, expected)
    skipped = [describe_finding(each, data).describe() for each in file.findings if each.kind == "skipped_lines"]
    return _apply_code_labels(file, columns), file.notes + skipped


def _apply_code_labels(file: Cells, columns: tuple[InputColumn, ...]) -> pd.DataFrame:
    """A Stata, SPSS or SAS file may code a category otherwise than the training file did, so its own labels count."""
    frame = file.frame.copy(deep=False)
    for column in (column for column in columns if column.kind == "category"):
        if (header := find_header(column.headers, frame)) in file.code_labels:
            labels = {code: label for code, label in file.code_labels[header].items() if label in column.labels}
            frame[header] = relabelled(as_category(frame[header]), labels)
    return frame


def _find_id_columns(results: Results, cells: pd.DataFrame) -> list[str]:
    inputs = {find_header(column.headers, cells) for column in get_input_columns(results)}
    reasons = {
        find_header((results.run.record.experiment.data.get_file_name(name), name), cells): reason
        for name, reason in results.excluded.items()
    }
    return [name for name in cells.columns if name not in inputs and is_id_column(name, reasons.get(name, ""))]


def _predict(predictor: Predictor, inputs: pd.DataFrame) -> pd.DataFrame:
    record = predictor.results.run.record
    if not record.classes:
        return pd.DataFrame(predictor.regress(inputs), columns=[f"predicted: {target}" for target in record.targets])
    scores, probabilities = predictor.classify(inputs)
    columns = {"prediction": pd.Index(record.classes)[predictor.decide(scores)]}
    if len(record.classes) == 2:
        columns |= {"score": scores[:, 1], "threshold": DEFAULT_THRESHOLD}
    else:
        columns["score"] = scores.max(1)
    return pd.DataFrame(
        columns | {f"probability: {label}": probabilities[:, n] for n, label in enumerate(record.classes)}
    )


def _list_unlike_training(results: Results, inputs: pd.DataFrame) -> pd.Series:
    """Return, for each row, the names of the inputs whose value no fold's training rows cover."""
    flags = results.encodings[0].flag_unlike_training(inputs)
    for encoding in results.encodings[1:]:
        row_mask = flags.any(axis=1).to_numpy()
        flags.loc[row_mask] &= encoding.flag_unlike_training(inputs[row_mask]).to_numpy()
    names, row_mask = flags.columns.to_numpy(), flags.any(axis=1).to_numpy()
    unlike = pd.Series("", inputs.index, "str", name="unlike training in")
    unlike[row_mask] = ["; ".join(names[row]) for row in flags.to_numpy()[row_mask]]
    return unlike


def _describe_overlap(results: Results, inputs: pd.DataFrame) -> list[str]:
    """Return a note if more rows equal a training row than chance explains."""
    material, names = results.material, [name for name in inputs.columns if kind_of(inputs[name]) != "list"]
    if not names:
        return []
    training_rows = material.frame.loc[(material.roles == Role.TRAIN).any(0), names]
    training_hashes, hashes = (pd.Series(hash_rows(rows)) for rows in (training_rows, inputs[names]))
    match_count, chance = int(hashes.isin(training_hashes).sum()), training_hashes.duplicated(keep=False).mean()
    if match_count <= len(inputs) * chance + MIN_OVERLAP_Z_SCORE * np.sqrt(len(inputs) * chance * (1 - chance)):
        return []
    return [
        f"{match_count:,} of these {len(inputs):,} rows equal a row that the model was trained on, so it scores better "
        "on them than it would on new patients. To measure it, use the held-out predictions: "
        f"dro export {results.run.id} --predictions FILE"
    ]
