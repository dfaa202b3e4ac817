"""Lines of cells from delimited text."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import chardet
import clevercsv

from dro.data.cells import Cells, ExpectedColumns, Line, Opener
from dro.data.findings import Finding
from dro.data.formats import MAX_LINE_LENGTH
from dro.data.headers import count_expected_headers
from dro.errors import UserError, within_limit
from dro.experiment import Reading

SEPARATORS = ",;\t|"
HEAD_LINE_COUNT = 60
MAX_DETECTED_BYTES = 2**25


def read_text_lines(open_file: Opener, reading: Reading, cells: Cells, expected: ExpectedColumns) -> Iterator[Line]:
    with open_file() as file:
        encoding = (
            reading.encoding or chardet.detect(file.read(MAX_DETECTED_BYTES), max_bytes=MAX_DETECTED_BYTES)["encoding"]
        )
    if encoding is None:
        raise UserError("This file is not text. Give a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file.")
    if not is_unicode(encoding):
        cells.findings.append(Finding("encoding", encoding))
    reader, line_number, width = csv.reader([]), 1, 0
    try:
        with open_file() as file:
            lines = _limit_line_length(io.TextIOWrapper(file, encoding, newline=""))
            head = list(islice(lines, HEAD_LINE_COUNT))
            separator, quote = _detect_dialect(head, reading, expected)
            cells.guesses |= {"encoding": encoding, "separator": separator}
            if _has_row_names(head, separator):
                head[0] = f'""{separator}{head[0]}'
            reader = csv.reader(
                chain(head, lines), delimiter=separator, quotechar=quote, skipinitialspace=separator != " "
            )
            for row in reader:
                if reader.line_num > line_number and _swallows_records(row, separator, max(width, len(row))):
                    raise csv.Error("a quotation mark swallows the lines after it")
                yield line_number, row
                line_number, width = reader.line_num + 1, len(row)
    except (UnicodeError, LookupError) as error:
        position = f" after line {reader.line_num:,}" if reader.line_num else ""
        raise UserError(f"The text{position} is not in {encoding}. Choose the file's encoding.") from error
    except clevercsv.exceptions.Error as error:
        raise UserError(f"This file is damaged, or not in {encoding}: {error}.") from error
    except csv.Error as error:
        raise UserError(f"Line {line_number:,} cannot be read: {error}. Look for an unclosed quote.") from error


def is_unicode(encoding: str) -> bool:
    """Return whether detecting `encoding` is certain, unlike one of the many code pages."""
    return encoding.lower().startswith(("utf", "ascii"))


def _limit_line_length(text: io.TextIOBase) -> Iterator[str]:
    for line in iter(partial(text.readline, MAX_LINE_LENGTH + 1), ""):
        if len(line) > MAX_LINE_LENGTH:
            within_limit(len(line), MAX_LINE_LENGTH, "characters in one line")
        yield line


def _detect_dialect(head: list[str], reading: Reading, expected: ExpectedColumns) -> tuple[str, str]:
    """Return the separator and the quotation mark."""
    text = "".join(head)[:30_000]
    if text.lstrip().startswith(("{", "[{", "[\n", "[\r")):
        raise UserError("This is a JSON file, which is not read. Save the table as CSV or Parquet.")
    dialect = clevercsv.Detector().detect(text, delimiters=SEPARATORS)
    if not (dialect and dialect.delimiter):  # Spaces come last, since they also stand inside cells.
        dialect = clevercsv.Detector().detect(text, delimiters=" ")
    separator = reading.separator or (dialect and dialect.delimiter) or ","
    if expected:
        separator = max(separator + SEPARATORS, key=lambda each: _count_header_matches(head, each, expected))
    return separator, "'" if dialect and dialect.quotechar == "'" and '"' not in text else '"'


def _count_header_matches(lines: list[str], separator: str, expected: ExpectedColumns) -> int:
    return max((count_expected_headers(line.replace('"', "").split(separator), expected) for line in lines), default=0)


def _has_row_names(head: list[str], separator: str) -> bool:
    """Return whether the header lacks a cell above distinct row names, as R's `write.table` leaves it."""
    if separator not in " \t" or len(head) < 3 or not head[0].startswith('"'):
        return False
    header, *rows = csv.reader(head, delimiter=separator)
    is_one_wider = all(len(row) == len(header) + 1 and row[-1] for row in rows)
    return bool(rows) and is_one_wider and len({row[0] for row in rows}) == len(rows)


def _swallows_records(row: list[str], separator: str, width: int) -> bool:
    """Return whether a cell's later lines are mostly as wide as records, which those of a note are not."""
    later_lines = [line for cell in row for line in cell.splitlines()[1:]]
    record_count = sum(line.count(separator) == width - 1 for line in later_lines)
    return record_count >= max(1 if width > 3 else 2, len(later_lines) / 2)
