"""Parsing new rows as a stored model's inputs. Each value is read by itself, so no type is guessed from a batch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from dro.data import spellings
from dro.data.inputs import Array
from dro.data.kinds import Kind, category, number_text
from dro.data.lists import Lists, parse_list_cells
from dro.data.measurements import get_pair_name, split_measurements, split_pairs
from dro.errors import UserError


@dataclass(frozen=True)
class Notation:
    """What settles `1,234` and `01/02/2024`."""

    decimal: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class InputColumn:
    name: str
    headers: tuple[str, ...]
    """The names that a table may give it, starting with the training file's."""
    kind: Kind
    missing_codes: tuple[str, ...]
    labels: Mapping[str, str]
    """From each known spelling of a category or list item to its label in the model."""
    unit: str = ""
    """The only unit that a number may carry, as `split_measurements` spells it."""

    def parse(self, cells: pd.Series, notation: Notation) -> object:
        """Return `cells` as a column of this kind. A cell that is not of this kind raises `UserError`."""
        if isinstance(cells.dtype, pd.ArrowDtype) and self.kind != "list":
            cells = pa.array(cells).to_pandas()
        if self.kind == "list":
            return self._parse_lists(cells)
        if self.kind == "date" and cells.dtype.kind == "M":
            return spellings.convert_timestamps(cells)
        if cells.dtype.kind == "m":
            cells = cells / pd.Timedelta(hours=1)
        if self.kind == "number":
            is_numeric = cells.dtype.kind in "fiub"
            numbers = (
                cells.to_numpy(float, na_value=np.nan)
                if is_numeric
                else spellings.parse_plain_numbers(cells.astype("str"))
            )
            if numbers is not None:
                return np.where(
                    np.isfinite(numbers) & ~np.isin(numbers, spellings.parse_codes(self.missing_codes)), numbers, np.nan
                )
        codes, unique_cells = pd.factorize(cells.astype("str"))
        values = spellings.tidied(pd.Series(unique_cells, dtype="str"))
        values = values[~spellings.matches_codes(values, self.missing_codes)]
        if self.kind == "category":
            labels = self._look_up_labels(values, notation).reindex(range(len(unique_cells)))
            return category(codes, [label if isinstance(label, str) else None for label in labels])
        values = values[~spellings.is_missing_among_numbers(values)]
        if self.kind == "number":
            parsed = self._parse_numbers(values, notation)
            self._reject_invalid(values[parsed.isna()], codes)
        else:
            self._reject_invalid(values[~spellings.is_date(values)], codes)
            parsed = spellings.dates(self.headers[0], values, notation.day_first)
        return parsed.reindex(codes).reset_index(drop=True)

    def _parse_numbers(self, values: pd.Series, notation: Notation) -> pd.Series:
        """NaN where a value is no number, or has another unit."""
        parts = split_measurements(values)
        numeric = parts["number"][parts["unit"].isin(("", self.unit))].dropna()
        return spellings.numbers(self.headers[0], numeric, set(), notation.decimal).reindex(values.index)

    def _look_up_labels(self, values: pd.Series, notation: Notation) -> pd.Series:
        """Match exactly, then in any letter case, then as a number. An unknown value keeps its spelling."""
        folded = {spelling.casefold(): label for spelling, label in self.labels.items()}
        labels = pd.Series(
            [self.labels.get(value, folded.get(value.casefold())) for value in values], values.index, object
        )
        unknown = values[labels.isna()]
        unknown = unknown[~spellings.is_missing_marker(unknown) & (unknown != "NA")]
        known_numbers = pd.to_numeric(pd.Series(list(self.labels), dtype="str"), errors="coerce").dropna()
        if len(unknown) and len(known_numbers):
            known_labels = list(self.labels.values())
            by_number = {number_text(number): known_labels[index] for index, number in known_numbers[::-1].items()}
            numbers = self._parse_numbers(unknown[~split_measurements(unknown)["is_censored"]], notation)
            unknown = (
                numbers.map(lambda number: by_number.get(number_text(number)))
                .astype(object)
                .reindex(unknown.index)
                .fillna(unknown)
            )
        labels[unknown.index] = unknown
        return labels

    def _parse_lists(self, cells: pd.Series) -> pd.Series:
        if cells.dtype == object:
            cells = cells.map(lambda cell: cell.tolist() if isinstance(cell, np.ndarray) else cell)
        is_arrow_list = isinstance(cells.dtype, pd.ArrowDtype) and hasattr(cells.dtype.pyarrow_dtype, "value_type")
        lists = cells if is_arrow_list else parse_list_cells(self.headers[0], cells.astype("str").fillna(""), [])
        return Lists.of(lists).relabelled(dict(self.labels)).column()

    def _reject_invalid(self, invalid_values: pd.Series, codes: Array) -> None:
        if len(invalid_values):
            unit = f" with the unit {self.unit!r}" if self.unit else ""
            row_number = 1 + int((codes == invalid_values.index[0]).argmax())
            raise UserError(
                f"Column {self.headers[0]!r} held {self.kind}s{unit} in training, but row {row_number:,} has "
                f"{invalid_values.iloc[0]!r:.60}. Correct that cell, or leave it blank."
            )


def find_header(headers: tuple[str, ...], cells: pd.DataFrame) -> str | None:
    """Return the column of `cells` that has one of `headers`, in any letter case."""
    names = {name.casefold(): name for name in cells.columns} | {name: name for name in cells.columns}
    return next((names[key] for header in headers for key in (header, header.casefold()) if key in names), None)


def parse_inputs(cells: pd.DataFrame, columns: tuple[InputColumn, ...], notation: Notation) -> pd.DataFrame:
    """Return one typed column for each of `columns`. `cells` has a default index."""
    absent_names = [column.headers[0] for column in columns if find_header(column.headers, cells) is None]
    pairs = {find_header((get_pair_name(name),), cells) for name in absent_names}
    cells = split_pairs(cells, [name for name in pairs if name])
    headers = [find_header(column.headers, cells) for column in columns]
    if absent := [column.headers[0] for column, header in zip(columns, headers, strict=True) if header is None]:
        raise UserError(
            f"The model needs {'a column' if len(absent) == 1 else 'the columns'} {', '.join(map(repr, absent[:12]))}, "
            f"and the table has {', '.join(map(repr, cells.columns[:12]))}."
        )
    return pd.DataFrame(
        {column.name: column.parse(cells[header], notation) for column, header in zip(columns, headers, strict=True)}
    )
