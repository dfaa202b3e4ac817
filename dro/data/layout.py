"""From lines of cells to a table: its body, and the lines around it that are skipped."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from dro.data import spellings
from dro.data.cells import Cells, ExpectedColumns, Line
from dro.data.findings import Finding
from dro.data.formats import MAX_BLANK_RUN_LENGTH, MAX_ROWS, check_size
from dro.data.headers import count_filled, distinct_names, find_header, has_shape_of, tidy_header
from dro.errors import UserError, within_limit
from dro.experiment import Reading

LOOK_AHEAD = 200
CELLS_AT_A_TIME = 200_000
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def tabulate(lines: Iterator[Line], reading: Reading, cells: Cells, expected: ExpectedColumns) -> None:
    """Fill `cells` with the table as text. Every line that is skipped goes in its notes or findings.

    A blank line with a cell for every column is a record, which is kept only if columns are `expected`.
    """
    blank_widths: dict[int, int] = {}
    filled = _without_blanks(lines, blank_widths)
    if not (head := list(islice(filled, LOOK_AHEAD))):
        return
    check_size(0, max(len(row) for _, row in head))
    header = find_header(head, reading.header_row, expected)
    first_line, names = head[header.start][0], header.names or [""] * len(head[header.start][1])
    skipped = {
        "title": [number for number, _ in head[: header.start]],
        "units": [head[header.end][0]] if header.has_units else [],
    }
    body_head = head[header.end + (header.has_units and "units" not in reading.keep) :]
    known_values = expected.get(tidy_header(names[0]).casefold(), ())
    first_column = {row[0].strip() for _, row in body_head if count_filled(row) > 1} | set(known_values)
    first = (first_line, header.names or head[header.start][1])
    body = _read_body(chain(body_head, filled), first, header.names, first_column, skipped, "notes" in reading.keep)
    frame, line_numbers = _frame(body, len(names))
    skipped["total"] = line_numbers[-1:] if len(frame) > 1 and _is_total(frame, known_values) else []
    if skipped["total"] and "total" not in reading.keep:
        frame, line_numbers = frame[:-1], line_numbers[:-1]
    last_line = (line_numbers or [first_line])[-1] if skipped["total"] or skipped["notes"] else np.inf
    blank_records = [
        n for n, width in blank_widths.items() if max(width, 1) >= len(names) and first_line < n < last_line
    ]
    if blank_records:
        row_indices = np.arange(len(frame)) + np.searchsorted(blank_records, line_numbers)
        if expected:
            frame = frame.set_axis(row_indices).reindex(range(len(frame) + len(blank_records)), fill_value="")
            cells.notes.append(
                f"Blank rows, which keep their place: {len(blank_records):,} (from line {blank_records[0]})."
            )
        else:
            cells.row_indices = row_indices
    _report_skipped(skipped | {"blank": [] if expected else list(blank_widths)}, reading, cells)
    if not header.names:
        cells.notes.append("The file seems to have no header, so its columns are numbered.")
    used = [n for n, name in enumerate(names) if name.strip() or frame[n].str.strip().any()]
    cells.frame = frame[used].set_axis(distinct_names([names[n] for n in used], cells.notes), axis=1)
    cells.guesses["header_row"] = first_line if header.names else 0


def _report_skipped(skipped: dict[str, list[int]], reading: Reading, cells: Cells) -> None:
    """Lines that could be rows are findings, which the user can reverse."""
    for role, numbers in skipped.items():
        listed = ", ".join(map(str, sorted(numbers)[:5])) + (", …" if numbers[5:] else "")
        if numbers and role in ("blank", "a repeated header"):
            cells.notes.append(f"Lines skipped as {role}: {len(numbers):,} (line {listed}).")
        elif numbers:
            cells.findings.append(
                Finding("skipped_lines", role, (listed,), len(numbers), is_applied=role not in reading.keep)
            )


def _without_blanks(lines: Iterator[Line], blank_widths: dict[int, int]) -> Iterator[Line]:
    """Fills `blank_widths` with each blank line's cell count, by line number."""
    last_filled_number = 0
    for number, cells in lines:
        if any(map(str.strip, cells)):
            last_filled_number = number
            yield number, cells
        else:
            blank_widths[number] = len(cells)
            if len(blank_widths) % 1_000 == 0:
                within_limit(number - last_filled_number, MAX_BLANK_RUN_LENGTH, "blank lines in a row")
                within_limit(len(blank_widths), MAX_ROWS, "blank lines")


def _read_body(
    lines: Iterator[Line],
    first: Line,
    header: list[str] | None,
    first_column: set[str],
    skipped: dict[str, list[int]],
    keeps_notes: bool,
) -> Iterator[Line]:
    """Yield the body's lines, all as wide as the `first`. Lone cells are held back in case they are footnotes.

    One that could be a value of `first_column`, on a line of full width, is a record whose other cells are blank.
    """
    width, held = len(first[1]), list[Line]()

    def is_record(cells: list[str]) -> bool:
        cell = cells[0].strip()
        is_value = not first_column or cell in first_column or has_shape_of(cell, first_column)
        return len(cells) >= width and (is_value or bool(spellings.is_missing_among_numbers(pd.Series([cell])).all()))

    for line in lines:
        cells = line[1]
        if cells == header:
            skipped.setdefault("a repeated header", []).append(line[0])
        elif (width > 2 or len(cells) < width) and not any(map(str.strip, islice(cells, 1, None))):
            held.append(line)
        else:
            for number, cells in (*held, line):
                yield number, cells if len(cells) == width else _fit_width(number, cells, first)
            held.clear()
    record_count = next((n for n in range(len(held), 0, -1) if is_record(held[n - 1][1])), 0)
    skipped["notes"] = [number for number, _ in held[record_count:]]
    for number, cells in held if keeps_notes else held[:record_count]:
        yield number, [cells[0], *[""] * (width - 1)]


def _fit_width(number: int, cells: list[str], first: Line) -> list[str]:
    """Only blank cells at the end, which a closing separator makes, may differ in number."""
    first_line, width = first[0], len(first[1])
    if count_filled(cells[width:]) or count_filled(first[1][len(cells) :]):
        raise UserError(
            f"Line {number:,} has {len(cells)} cells, but line {first_line} has {width}. Mend that line, "
            "or choose another separator or header row."
        )
    return (cells + [""] * width)[:width]


def _is_total(frame: pd.DataFrame, known_values: Collection[str]) -> bool:
    """Return whether the last row is labelled as a total, and shares no word with the rows above it."""
    last = frame.iloc[-1].str.strip()
    if not _TOTAL.fullmatch(last[0]) or last[0] in known_values:
        return False
    words = last[last.str.contains(r"[^\W\d]") & ~spellings.is_missing_among_numbers(last)]
    return not any((frame[index][:-1].str.strip() == word).any() for index, word in words.items())


def _frame(body: Iterator[Line], width: int) -> tuple[pd.DataFrame, list[int]]:
    """Return the cells, and each row's line number."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    line_numbers: list[int] = []
    while True:
        cells: list[str] = []  # One flat list, since many short ones keep the garbage collector busy.
        for number, line_cells in islice(body, max(500, CELLS_AT_A_TIME // width)):
            line_numbers.append(number)
            cells += line_cells
        if not cells:
            break
        check_size(len(line_numbers), width)
        for n, column in enumerate(chunks):
            column.append(pa.array(cells[n::width], pa.large_string()))
    columns = (pa.chunked_array(column, pa.large_string()) for column in chunks)
    return pd.DataFrame({n: pd.Series(column, dtype="str") for n, column in enumerate(columns)}), line_numbers
