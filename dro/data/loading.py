"""From the `[data]` section to a typed frame with the user's labels."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from dro.data import uploads
from dro.data.catalogue import DATASETS, DICTIONARIES
from dro.data.cells import Cells
from dro.data.columns import ColumnParser
from dro.data.downloads import path_of
from dro.data.findings import Finding
from dro.data.kinds import kind_of, relabelled
from dro.data.measurements import find_pair_columns, split_pairs
from dro.data.reading import read_cells
from dro.data.sets import ddxplus
from dro.data.source import Source
from dro.errors import UserError, unknown
from dro.experiment import Data, Reading

Stamp = tuple[tuple[int, int] | None, ...]
_TYPING = {"source", "upload", "read", "decimal", "day_first", "types", "missing", "merge_case", "generated_groups"}


def is_built_in(data: Data) -> bool:
    return data.source in DATASETS and not data.upload


def stamp(data: Data) -> Stamp:
    """Changes when a file behind the data does, so that no cache outlives its file."""
    files = DATASETS[data.source].files if is_built_in(data) else DICTIONARIES
    paths = [*map(path_of, files), *([] if is_built_in(data) else [_path(data)])]
    return tuple((path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None for path in paths)


def load_cells(data: Data) -> Cells:
    if data.upload and not _path(data).is_file():
        raise UserError(f"The upload {data.source!r} is no longer stored. Upload it again.")
    if not _path(data).is_file():
        raise UserError(f"There is no file {data.source!r}. The built-in data sets are {', '.join(DATASETS)}.")
    return _cells(_path(data), data.read, Path(data.source).name, stamp(data)[-1])


def load_unlabelled(data: Data) -> Source:
    """Under the file's own names for columns and values."""
    return _source(Data.model_validate(data.model_dump(include=_TYPING)), stamp(data))


def load_source(data: Data) -> Source:
    source = load_unlabelled(data)

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(data.column_labels.get(name, name) for name in names)

    return replace(
        source,
        frame=labelled(source.frame, data),
        target=renamed(source.target),
        positive=source.positive and data.value_labels.get(source.target[0], {}).get(source.positive, source.positive),
        patient=source.patient and data.column_labels.get(source.patient, source.patient),
        features=source.features and renamed(source.features),
        input_sets={title: renamed(names) for title, names in source.input_sets.items()},
        left_out=dict(zip(renamed(tuple(source.left_out)), source.left_out.values(), strict=True)),
    )


def labelled(frame: pd.DataFrame, data: Data) -> pd.DataFrame:
    for name in (data.column_labels.keys() | data.value_labels.keys()) - set(frame.columns):
        raise unknown("column", name, list(frame.columns))
    frame = frame.copy(deep=False)
    for name, labels in data.value_labels.items():
        if kind_of(frame[name]) != "category":
            raise UserError(f"Only a category's values can be relabelled, and {name!r} is none.")
        frame[name] = relabelled(frame[name], labels)
    frame = frame.rename(columns=data.column_labels)
    for name in frame.columns[frame.columns.duplicated()]:
        raise UserError(f"Two columns would be called {name!r}. Give one another label.")
    return frame


def _path(data: Data) -> Path:
    return uploads.path_of(data.upload) if data.upload else Path(data.source)


@lru_cache(1)
def _cells(path: Path, reading: Reading, name: str, _: object) -> Cells:
    return read_cells(path, reading, name)


@lru_cache(3)
def _source(data: Data, _: Stamp) -> Source:
    if not is_built_in(data):
        return ddxplus.recognised(_parse_file(load_cells(data), data))
    dataset = DATASETS[data.source]
    if dataset.missing:
        raise UserError(
            f"{dataset.title} is not downloaded yet. Run `dro fetch {data.source}`, or press Download on the Data page."
        )
    try:
        source: Source = resolve_name(f"dro.data.sets.{dataset.loader}")(data)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        files = ", ".join(file.name for file in dataset.files)
        cause = error if isinstance(error, UserError) else f"It lacks the expected form ({error!r:.80})."
        raise UserError(f"{dataset.title} cannot be loaded from {files}. {cause}") from error
    return replace(
        source,
        frame=ColumnParser(source.frame, data, source.notes, guess=False).parse(),
        nature=dataset.nature,
        credit=dataset.credit,
        paper_recipe=dataset.paper_recipe,
    )


def _parse_file(cells: Cells, data: Data) -> Source:
    pairs = find_pair_columns(cells.frame)
    split_names = [name for name in pairs if name not in data.types]
    parser = ColumnParser(split_pairs(cells.frame, split_names), data, list(cells.notes), cells.code_labels)
    frame = parser.parse()
    pair_findings = [Finding("pair", name, is_applied=name in split_names) for name in pairs]
    return Source(
        frame,
        left_out=dict.fromkeys(split_names, "read as two numbers"),
        notes=parser.notes,
        habits=parser.notation,
        findings=(*cells.findings, *parser.findings, *pair_findings),
        code_labels={name: labels for name, labels in cells.code_labels.items() if kind_of(frame[name]) == "category"},
        row_indices=cells.row_indices,
    )
