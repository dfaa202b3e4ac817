"""Users' text stays text: in Markdown, in plots and in spreadsheets."""

import html
import io
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_JOINER = "\u2060"
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def plain(text: object) -> str:
    """Markdown that shows `text` as it is."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Streamlit finds addresses and :icons: after undoing escapes; an invisible joiner breaks them up.
    return re.sub(r"(\\:(?=\S)|\\@|(?i:www)(?=\\\.))", rf"\1{_JOINER}", escaped)


def tick(text: object, longest: int = 42) -> str:
    """A plotly label. A long one loses its middle, since long names often share a start."""
    text = str(text)
    return html.escape(text if len(text) <= longest else f"{text[: longest - 18]}…{text[-17:]}", quote=False)


def safe_csv(table: "pd.DataFrame") -> bytes:
    """In UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers.

    Arrow quotes all text, so a spreadsheet that splits at semicolons cannot find a formula inside a cell.
    """
    import pyarrow as pa
    from pyarrow import csv

    columns = []
    for _, column in table.items():
        if column.dtype.kind in "OM":
            codes, distinct = column.astype("str").factorize()
            column = pa.array(map(_defused, distinct), pa.large_string()).take(pa.array(codes, mask=codes < 0))
        columns.append(pa.array(column, from_pandas=True))
    csv.write_csv(pa.table(columns, [_defused(str(name)) for name in table]), written := io.BytesIO())
    return written.getvalue()


def _defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _is_number(text) else text


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", text) is not None
