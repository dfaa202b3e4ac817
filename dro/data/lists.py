"""Columns whose cells are lists, such as `['cough', 'fever']`: parsed as text, and kept as small codes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dro.data import spellings
from dro.data.inputs import Array
from dro.errors import UserError

_ITEM = r"""('[^']*'|"[^"]*")"""
_LIST = rf"^\s*(\[\s*({_ITEM}\s*(,\s*{_ITEM}\s*)*,?\s*)?\])?\s*$"
_ROWS_AT_A_TIME = 50_000


@dataclass(frozen=True)
class Lists:
    offsets: Array
    """Row n holds `codes[offsets[n]:offsets[n + 1]]`."""
    codes: Array
    items: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Lists":
        array = pa.array(column)
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        values = pc.dictionary_encode(array.flatten())
        lengths = array.value_lengths().fill_null(0).to_numpy()
        items = [str(item) for item in values.dictionary.to_pylist()]
        return cls(np.append(0, lengths.cumsum()), values.indices.fill_null(0).to_numpy(), items)

    def column(self) -> pd.Series:
        values = pa.DictionaryArray.from_arrays(self.codes.astype(np.int32), pa.array(self.items, pa.string()))
        lists = pa.ListArray.from_arrays(self.offsets.astype(np.int32), values)
        return pd.Series(pd.arrays.ArrowExtensionArray(lists))

    def relabelled(self, labels: dict[str, str]) -> "Lists":
        items, codes = np.unique([labels.get(item, item) for item in self.items], return_inverse=True)
        return Lists(self.offsets, codes.astype(np.int32)[self.codes], items.tolist())

    def contains(self, item: str) -> Array:
        """Return the mask of the rows that hold `item`."""
        match_counts = np.append(0, (np.array(self.items) == item)[self.codes].cumsum())
        return np.diff(match_counts[self.offsets]) > 0

    def counts(self) -> pd.Series:
        return pd.Series(np.bincount(self.codes, minlength=len(self.items)), self.items)


def list_column(rows: list[list[str]]) -> pd.Series:
    return pd.Series(rows, dtype=pd.ArrowDtype(pa.list_(pa.string())))


def holds_lists(text: pd.Series) -> Array:
    """For each cell, whether it is blank or a flat list of quoted items."""
    return np.asarray(text.str.match(_LIST), dtype=bool)


def parse_list_cells(name: str, text: pd.Series, notes: list[str]) -> pd.Series:
    """Return a list column. A missing list is read as empty, and any other cell raises `UserError`."""
    others = spellings.tidied(text[~holds_lists(text)].dropna())
    if len(invalid := others[~spellings.is_missing_among_numbers(others)]):
        raise UserError(
            f"Column {name!r} holds lists, but row {invalid.index[0] + 1:,} has {invalid.iloc[0]!r:.60}. "
            "Correct that cell, or leave it blank."
        )
    if len(others):
        notes.append(f"Column {name!r}: {len(others):,} missing lists are read as empty.")
        text = text.mask(text.index.isin(others.index), "")
    return parse_lists(text).column()


def parse_lists(text: pd.Series) -> Lists:
    """Every cell must pass `holds_lists`. Items come out in alphabetical order."""
    lengths, codes, known = [np.zeros(1, np.int64)], [], dict[str, int]()
    for start in range(0, len(text), _ROWS_AT_A_TIME):
        pieces = _items(pa.chunked_array(pa.array(text.iloc[start : start + _ROWS_AT_A_TIME])).combine_chunks())
        flat = pc.dictionary_encode(pieces.flatten())
        items = [item.strip() for item in flat.dictionary.to_pylist()]
        numbers = np.array([known.setdefault(item, len(known)) if item else -1 for item in items], np.int32)
        found = numbers[flat.indices.to_numpy()]
        parents = pc.list_parent_indices(pieces).to_numpy()
        lengths.append(np.bincount(parents[found >= 0], minlength=len(pieces)))
        codes.append(found[found >= 0])
    return Lists(np.concatenate(lengths).cumsum(), np.concatenate(codes), list(known)).relabelled({})


def _items(cells: pa.Array) -> pa.Array:
    """Each cell split into its items; empty items are to be ignored."""
    inner = pc.utf8_trim(cells.fill_null(""), "[], \t\r\n")
    pieces = pc.split_pattern(pc.utf8_slice_codeunits(inner, 1, -1), "', '")
    if not pc.any(pc.match_substring_regex(pc.unique(pieces.flatten()), "['\"]")).as_py():
        return pieces  # As Python prints plain words, which splits ten times faster than the general form.
    quoted = pc.replace_substring_regex(inner, r"""[\s,]*(?:'([^']*)'|"([^"]*)")""", "\\1\\2\x1f")
    return pc.split_pattern(quoted, "\x1f")
