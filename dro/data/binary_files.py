"""Reading workbooks, Parquet, and the files of Stata, SPSS and SAS."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyreadstat
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from dro.data.cells import Cells, Line, choose_part
from dro.data.formats import MAX_BYTES, check_size
from dro.data.kinds import number_text
from dro.errors import within_limit
from dro.experiment import Reading

STATISTICS_READERS: dict[str, Callable[..., Any]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_DURATION_FORMAT = re.compile(r"[DM]?TIME|HHMM")


def read_sheet_lines(file: IO[bytes], suffix: str, reading: Reading, cells: Cells) -> Iterator[Line]:
    """The default sheet is the largest visible one."""
    content = io.BytesIO(file.read())
    if zipfile.is_zipfile(content):
        unzipped_size = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
        within_limit(unzipped_size, MAX_BYTES, "bytes in the workbook once unzipped")
    content.seek(0)
    book = CalamineWorkbook.from_filelike(content)
    has_merges = suffix != ".ods"  # Calamine cannot read them there.
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in book.sheet_names}
    visible = {sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
    cells.sheets = list(sheets)
    ranks = {name: (name in visible, sheet.height * sheet.width) for name, sheet in sheets.items()}
    cells.guesses["sheet"] = name = choose_part("sheet", reading.sheet, ranks)
    rows = sheets[name].to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheets[name].merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:  # A value merged down a column holds for each of those rows.
            row[left : left + 1] = rows[top][left : left + 1]
    for number, row in enumerate(rows, 1):
        yield number, [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]


def read_parquet(file: IO[bytes]) -> pd.DataFrame:
    metadata = (parquet := pq.ParquetFile(file)).metadata
    check_size(metadata.num_rows, metadata.num_columns)
    size = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    within_limit(size, MAX_BYTES, "bytes in the Parquet file once unpacked")
    # That size counts a repeated text once, so text is read as a dictionary and measured before it is expanded.
    schema = parquet.schema_arrow
    text_names = [each.name for each in schema if each.type in (pa.string(), pa.large_string(), pa.binary())]
    table = pq.ParquetFile(file, read_dictionary=text_names).read()
    for column in table.columns:
        for chunk in column.chunks if pa.types.is_dictionary(column.type) else ():
            if not pa.types.is_primitive(chunk.type.value_type):
                size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    within_limit(size, MAX_BYTES, "bytes in the Parquet file once unpacked")
    table = table.cast(schema).drop_columns([name for name in schema.names if name.startswith("__index_level_")])
    return table.to_pandas(
        ignore_metadata=True, types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None
    )


def read_statistics_file(file: IO[bytes], suffix: str, reading: Reading) -> tuple[pd.DataFrame, list[dict[str, str]]]:
    """Return the codes, and each column's label for each code. A duration is a `timedelta`."""

    def read(**options: Any) -> Any:
        file.seek(0)
        return STATISTICS_READERS[suffix](file, encoding=reading.encoding, **options)

    _, metadata = read(metadataonly=True)
    check_size(metadata.number_rows or 0, metadata.number_columns or 0)
    frame, metadata = read()
    # pyreadstat would give a time of day, and so drop whole days.
    if durations := [
        name for name, form in metadata.original_variable_types.items() if _DURATION_FORMAT.match(form or "")
    ]:
        for name, seconds in read(usecols=durations, disable_datetime_conversion=True)[0].items():
            frame[name] = pd.to_timedelta(seconds, unit="s")
    labels = [metadata.variable_value_labels.get(name, {}) for name in frame.columns]
    return frame, [
        {code if isinstance(code, str) else number_text(code): " ".join(label.split()) for code, label in each.items()}
        for each in labels
    ]
