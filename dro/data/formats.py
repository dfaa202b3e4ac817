"""The file formats that are read, and the stated limits. All lie above the full DDXPlus release."""

from dro.errors import within_limit

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

MAX_BYTES = 2_000_000_000
MAX_LINE_LENGTH = 2_000_000
MAX_BLANK_RUN_LENGTH = 1_100_000
"""Above the rows of a worksheet, all of which an export may write."""
MAX_ROWS = 3_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000
MAX_CLASSES = 200
MAX_INPUTS = 30_000
"""After encoding, where each value of a category is one input."""


def check_input_count(input_count: int) -> None:
    within_limit(input_count, MAX_INPUTS, "inputs once each category's values are counted", "Choose fewer.")


def check_size(row_count: int, column_count: int) -> None:
    within_limit(column_count, MAX_COLUMNS, "columns")
    within_limit(row_count, MAX_ROWS, "rows")
    within_limit(row_count * column_count, MAX_CELLS, "cells")
