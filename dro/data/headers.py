"""Finding a table's header among its first lines."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import zip_longest

import pandas as pd

from dro.data import spellings
from dro.data.cells import ExpectedColumns, Line
from dro.errors import UserError

_NUMBER = re.compile(r"[-+]?[\d.,]*\d[-\d.,/: ]*")


@dataclass(frozen=True)
class Header:
    names: list[str] | None
    """None if the table has no header."""
    start: int
    end: int
    """Its lines are `head[start:end]`; without a header, both index the first row."""
    has_units: bool
    """Whether a line of units follows it."""


def find_header(head: list[Line], header_row: int | None, expected: ExpectedColumns) -> Header:
    """`head` holds the first lines that are not blank. `header_row` is the user's line number, or 0 for none."""
    match_counts = [count_expected_headers(cells, expected) for _, cells in head] if expected else [0]
    if max(match_counts):
        header_row = head[match_counts.index(max(match_counts))][0]
    start = _find_start(head, header_row)
    if header_row == 0 or (header_row is None and _count_header_votes(head, start) < 0):
        return Header(None, start, start, False)
    for top in (start, start - 1):
        if 0 <= top < len(head) - 2 and (names := _join_header_lines(head, top)):
            return Header(names, top, top + 2, _holds_units(head, top + 2))
    return Header(head[start][1], start, start + 1, _holds_units(head, start + 1))


def _join_header_lines(head: list[Line], top: int) -> list[str] | None:
    """Return joined names if line `top` has headings that span sub-headers, which alone would be ambiguous."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(head[top][1], head[top + 1][1], fillvalue="")]
    pairs = [pair for pair in pairs if any(pair)]
    sub_headers = [lower for _, lower in pairs]
    has_span = any(not upper for upper, _ in pairs[1:]) and sum(bool(upper) for upper, _ in pairs) > 1
    is_ambiguous = len(set(sub_headers)) < len(pairs) or any(lower in ("", upper) for upper, lower in pairs)
    is_text = not any(map(_NUMBER.fullmatch, sub_headers)) and _count_header_votes(head, top + 1) >= 2
    if not (has_span and is_ambiguous and is_text):
        return None
    names, heading = [], ""
    for upper, lower in zip_longest(map(str.strip, head[top][1]), map(str.strip, head[top + 1][1]), fillvalue=""):
        heading = upper or (heading if lower else "")
        names.append(heading if lower in ("", heading) else f"{heading} {lower}")
    return names


def count_expected_headers(cells: list[str], expected: ExpectedColumns) -> int:
    return len({tidy_header(cell).casefold() for cell in cells} & expected.keys())


def tidy_header(cell: str) -> str:
    return " ".join(cell.replace("\ufeff", "").split())


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    """Tidy headers, numbering those that are blank or that repeat, also in another letter case."""
    taken: dict[str, str] = {}
    for position, given in enumerate(names, 1):
        name = base = tidy_header(given) or f"column {position}"
        copies = 1
        while name.casefold() in taken:
            name = f"{base} ({(copies := copies + 1)})"
        if name != base:
            notes.append(f"Two columns are headed {base!r}; column {position} is now {name!r}.")
        taken[name.casefold()] = name
    return list(taken.values())


def count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def has_shape_of(cell: str, column: Collection[str]) -> bool:
    """Return whether `cell` has digits, in the same pattern of digits, letters and signs as some value of `column`."""

    def get_shape(text: str) -> str:
        return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))

    return "9" in (shape := get_shape(cell)) and shape in map(get_shape, column)


def _find_start(head: list[Line], header_row: int | None) -> int:
    """Which line opens the table: titles above it are narrower or emptier than the lines below."""
    if header_row:
        numbers = [number for number, _ in head]
        if header_row not in numbers:
            raise UserError(f"Line {header_row} is blank or too far down to be the header.")
        return numbers.index(header_row)
    counts = [count_filled(cells) for _, cells in head]
    usual = sorted(counts)[len(counts) // 2]
    start = next(n for n, count in enumerate(counts) if count > usual / 2 and not _is_comment(head[n][1], usual))
    while header_row is None and start + 2 < len(head) and counts[start + 1] > counts[start]:
        if _count_header_votes(head, start + 1) < counts[start + 1] / 2:
            break
        start += 1
    return start


def _is_comment(cells: list[str], usual: int) -> bool:
    return cells[0].startswith("#") and count_filled(cells) < usual


def _holds_units(head: list[Line], at: int) -> bool:
    """Whether a line has words over two or more columns of numbers, and no cell that could be a row's."""
    if len(head) < at + 6:
        return False
    over_numbers = []
    for position, cell in enumerate(map(str.strip, head[at][1])):
        below = {cells[position].strip() for _, cells in head[at + 1 :] if position < len(cells)} - {""}
        if cell in below or _NUMBER.fullmatch(cell) or has_shape_of(cell, below):
            return False
        if cell and below and all(map(_NUMBER.fullmatch, below)):
            over_numbers.append(cell)
    return bool((~spellings.is_missing_among_numbers(pd.Series(over_numbers, dtype="str"))).sum() >= 2)


def _count_header_votes(head: list[Line], at: int) -> float:
    """Positive when a line's cells are unlike the cells below them."""
    votes = 0.0
    for position, cell in enumerate(cell.strip().casefold() for cell in head[at][1]):
        below = Counter(c[position].strip().casefold() for _, c in head[at + 1 :] if position < len(c))
        del below[""]
        if not cell or not below:
            continue
        numeric = sum(n for value, n in below.items() if _NUMBER.fullmatch(value)) > below.total() / 2
        if below[cell] > 1 or (numeric and _NUMBER.fullmatch(cell)):
            votes -= 1 if below[cell] > 1 else 0.5
        elif numeric or len(below) <= below.total() / 3:
            votes += 1
    return votes
