"""From a file, as people really save it, to a frame of cells."""

import gzip
import zipfile
import zlib
from functools import partial
from pathlib import Path, PurePath
from typing import cast

import pyarrow as pa
import pyreadstat
from python_calamine import CalamineError

from dro.data.binary_files import STATISTICS_READERS, read_parquet, read_sheet_lines, read_statistics_file
from dro.data.cells import Cells, ExpectedColumns, Opener, ReadError, choose_part
from dro.data.formats import MAX_BYTES, SPREADSHEETS
from dro.data.headers import distinct_names
from dro.data.layout import tabulate
from dro.data.text_files import read_text_lines
from dro.errors import UserError, within_limit
from dro.experiment import Reading

_UNREADABLE = (
    CalamineError,
    EOFError,
    NotImplementedError,
    OSError,
    RuntimeError,
    UnicodeError,
    pa.ArrowException,
    pyreadstat.ReadstatError,
    pyreadstat.PyreadstatError,
    zipfile.BadZipFile,
    zlib.error,
)
_UNSUPPORTED = {
    "a JSON file": (".json", ".jsonl", ".ndjson"),
    "an R data file": (".rds", ".rda", ".rdata"),
    "a document or an image": (".pdf", ".doc", ".docx", ".pptx", ".html", ".md", ".png", ".jpg", ".jpeg"),
}


def read_cells(path: Path, reading: Reading, name: str | None = None, expected: ExpectedColumns | None = None) -> Cells:
    """The format follows from `name`, which defaults to the file's own; any other ending is delimited text.

    With `expected`, its headers locate the table, and blank records are kept.
    """
    name, cells, expected = name or path.name, Cells(), expected or {}
    if not path.is_file():
        raise UserError(f"There is no file {str(path)!r}.")
    try:
        _read_archive(path, name, reading, cells, expected)
        if cells.frame.empty:
            sheet = f"The sheet {cells.guesses['sheet']!r} of " if cells.sheets[1:] else ""
            raise UserError(f"{sheet}{name!r} holds no rows.")
    except (UserError, *_UNREADABLE) as cause:
        is_explained = isinstance(cause, UserError)
        error = ReadError(
            cause if is_explained else f"{name!r} cannot be read: {cause}. Save it again, as CSV if you can."
        )
        error.cells = cells
        raise error from cause
    return cells


def _read_archive(path: Path, name: str, reading: Reading, cells: Cells, expected: ExpectedColumns) -> None:
    """Read the table in a zip or gzip file, or else the file itself."""
    within_limit(path.stat().st_size, MAX_BYTES, f"bytes in {name!r}")
    if _get_suffix(name) == ".zip":
        with zipfile.ZipFile(path) as archive:
            member = _choose_member(archive, reading, cells)
            _read_table(lambda: archive.open(member), member, reading, cells, expected)
    elif _get_suffix(name) == ".gz":
        with gzip.open(path) as file:  # Its trailer gives the size only modulo 4 GB.
            within_limit(file.seek(MAX_BYTES + 1), MAX_BYTES, f"bytes in {name!r} once unzipped")
        _read_table(cast(Opener, partial(gzip.open, path)), PurePath(name).stem, reading, cells, expected)
    else:
        _read_table(lambda: path.open("rb"), name, reading, cells, expected)


def _read_table(open_file: Opener, name: str, reading: Reading, cells: Cells, expected: ExpectedColumns) -> None:
    suffix = _get_suffix(name)
    if description := _describe_unsupported(name):
        raise UserError(f"{name!r} is {description}, which is not read. Save the table as CSV or Parquet.")
    if suffix not in (".parquet", *STATISTICS_READERS, *SPREADSHEETS):
        tabulate(read_text_lines(open_file, reading, cells, expected), reading, cells, expected)
        return
    with open_file() as file:
        if suffix in SPREADSHEETS:
            tabulate(read_sheet_lines(file, suffix, reading, cells), reading, cells, expected)
            return
        if suffix == ".parquet":
            frame, labels = read_parquet(file), list[dict[str, str]]()
        else:
            cells.guesses["encoding"] = reading.encoding
            frame, labels = read_statistics_file(file, suffix, reading)
    cells.frame = frame.set_axis(distinct_names([str(name) for name in frame], cells.notes), axis=1)
    cells.code_labels = {name: each for name, each in zip(cells.frame.columns, labels, strict=False) if each}


def _get_suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def _describe_unsupported(name: str) -> str | None:
    return next((description for description, suffixes in _UNSUPPORTED.items() if _get_suffix(name) in suffixes), None)


def _choose_member(archive: zipfile.ZipFile, reading: Reading, cells: Cells) -> str:
    """The default is the largest file that could be a table."""
    ranks = {
        entry.filename: (not _describe_unsupported(entry.filename), entry.file_size)
        for entry in archive.infolist()
        if not entry.is_dir() and not entry.filename.startswith("__MACOSX/")
    }
    cells.members = list(ranks)
    cells.guesses["member"] = member = choose_part("file in the zip", reading.member, ranks)
    within_limit(ranks[member][1], MAX_BYTES, f"bytes in {member!r} once unzipped")
    return member
