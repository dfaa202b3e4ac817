import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dro.data import formats, reading
from dro.data.guesses import list_notes
from dro.data.loading import load_source
from dro.errors import UserError
from dro.experiment import Data
from tests.helpers import patients

CLEAN = patients(120).assign(
    town=np.resize(["Zürich", "Genève", "Köln", "São Paulo", "Besançon"], 120),
    pressure=lambda f: f["pressure"].mask(f.index % 9 == 4),
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines(keepends=True)


def source(path, **keys):
    return load_source(Data(source=str(path), **keys))


@pytest.fixture
def read(tmp_path):
    def written(content, name="table.csv", **keys):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return source(tmp_path / name, **keys)

    return written


def assert_clean(found):
    pd.testing.assert_frame_equal(
        found.frame,
        CLEAN.astype({"age": float} | dict.fromkeys(CLEAN.select_dtypes("str"), "category")),
        check_categorical=False,
    )


SAVED = {
    "clean": TEXT,
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "Windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": TEXT.replace("\n", "\r"),
    "byte order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "Excel's separator line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "titles": "Ward 4, spring\nExported by the registry,,,,,,,\n\n" + TEXT,
    "blank rows": "".join([*LINES[:9], "\n,,,,,,,\n", *LINES[9:], "\n\n"]),
    "units": "".join([LINES[0], "years,,,,mmHg,(kg),,\n", *LINES[1:]]),
    "wide digits": TEXT.replace("1", "\uff11", 9),
    "footnote": TEXT + "\nSource: the registry\n",
    "repeated header": "".join([*LINES[:60], LINES[0], *LINES[60:]]),
    "closing separators": TEXT.replace("\n", ",\n"),
    "stray spaces": TEXT.replace(",", " , "),
    "letter case": TEXT.replace("Women", "WOMEN", 5).replace("North", "north", 3),
    **{
        f"missing as {word}": CLEAN.to_csv(index=False, na_rep=word)
        for word in ("?", "NA", "n/a", "NULL", "#N/A", "-", ".", "NaN")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, way):
    assert_clean(read(SAVED[way]))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", CLEAN.to_parquet),
        ("t.XLSX", lambda path: CLEAN.to_excel(path, index=False, startrow=2, startcol=1, engine="openpyxl")),
        ("t.dta", lambda path: pyreadstat.write_dta(CLEAN, path)),
        ("t.sav", lambda path: pyreadstat.write_sav(CLEAN, path)),
        ("t.csv.zip", lambda path: CLEAN.to_csv(path, index=False)),
    ],
)
def test_every_format_reads_like_the_clean_file(tmp_path, name, write):
    write(tmp_path / name)
    assert_clean(source(tmp_path / name))


def test_the_largest_sheet_or_member_is_read_unless_another_is_chosen(tmp_path):
    book = openpyxl.Workbook()
    book.active.title, large = "Notes", book.create_sheet("Rows")
    for sheet, rows in ((book["Notes"], 3), (large, 30)):
        for row in [["a", "b"], *([n + 10, n * 1.5] for n in range(rows))]:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("small.csv", "".join(LINES[:11]))
        archive.writestr("../large", TEXT)
    assert [len(source(tmp_path / "t.xlsx", read=read).frame) for read in ({}, {"sheet": "Notes"})] == [30, 3]
    assert [len(source(tmp_path / "t.zip", read=read).frame) for read in ({}, {"member": "small.csv"})] == [120, 10]
    with pytest.raises(UserError, match="no sheet 'Row'"):
        source(tmp_path / "t.xlsx", read={"sheet": "Row"})


def test_a_cell_merged_down_a_column_holds_for_each_row(tmp_path):
    CLEAN.sort_values("site").set_index(["site", "sex"]).to_excel(tmp_path / "t.xlsx")
    assert source(tmp_path / "t.xlsx").frame["site"].tolist() == sorted(CLEAN["site"])


def test_every_skipped_line_is_counted(read, tmp_path):
    notes = " ".join(
        list_notes(
            Data(source=str(tmp_path / "table.csv")), read("A title\n" + SAVED["blank rows"] + "Total,,,,1,2,,\n"), None
        )
    )
    assert "above the table: 1 (line 1)" in notes and "blank: 4 (line 11, 12" in notes and "a total: 1" in notes


def test_a_file_without_a_header_keeps_its_first_row(read):
    assert read("".join(LINES[1:])).frame.shape == (120, 8)
    assert read("".join(LINES[1:]), "other.csv", read={"header_row": 1}).frame.shape == (119, 8)


def test_equal_headers_are_both_kept_and_reported(read):
    found = read("dose,dose,Dose\n11,12,13\n14,15,16\n17,18,19\n")
    assert found.frame.iloc[0].to_dict() == {"dose": 11, "dose (2)": 12, "Dose (3)": 13}
    assert sum("Two columns" in note for note in found.notes) == 2


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("".join([*LINES[:50], "1,2,3,4,5,6,7,8,9\n", *LINES[50:]]), "t.csv", "Line 51 has 9 cells"),
        ("".join([*LINES[:80], "1,2,3\n", *LINES[80:]]), "t.csv", "Line 81 has 3 cells"),
        ("".join([*LINES[:80], '1,"Men,North,no,1,2,ill,Bern\n', *LINES[80:]]), "t.csv", "Line 81"),
        ("", "t.csv", "no rows"),
        (LINES[0], "t.csv", "no rows"),
        (bytes(range(256)) * 20, "t.csv", "not text"),
        *((TEXT, f"t.{suffix}", "cannot be read") for suffix in ("xlsx", "zip", "parquet", "dta", "sav")),
    ],
    ids=lambda value: value[:12],
)
def test_a_broken_file_gets_a_message_that_names_the_cause(read, content, name, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("module", "limit", "what"),
    [(reading, "MAX_BYTES", "bytes"), (formats, "MAX_ROWS", "rows"), (formats, "MAX_COLUMNS", "columns")],
)
def test_input_past_a_limit_is_refused(read, monkeypatch, module, limit, what):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(UserError, match=f"Too many {what}.*limit is 5"):
        read(TEXT)


def test_a_zip_is_judged_by_its_unzipped_size(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "a,b\n" * 100_000)
    monkeypatch.setattr(reading, "MAX_BYTES", 10_000)
    with pytest.raises(UserError, match="once unzipped"):
        source(tmp_path / "t.zip")


PIECES = [
    *",,,;\t\n\n\n\"' #-.0\r\0",
    "a",
    "Total",
    "1,5",
    "2.5",
    "NA",
    "1e999",
    "['x']",
    "[",
    "01/02/2024",
    "2024-13-45",
    "é",
    "(3)",
    "%",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode) | st.binary(max_size=60))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content):
    (path := tmp_path_factory.mktemp("fuzz") / "t.csv").write_bytes(content)
    try:
        frame = source(path).frame
    except UserError as error:
        assert len(str(error)) > 15
    else:
        assert len(frame) and frame.columns.is_unique
