"""Values as hospitals code them, and the list of guesses that can reverse each reading."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import dro
from dro.data import layout
from dro.data.cells import ReadError
from dro.data.guesses import list_guesses
from dro.data.kinds import category
from dro.data.loading import load_source
from dro.data.missing_codes import find_missing_codes
from dro.data.table import load_table
from dro.experiment import Data
from tests.helpers import patients

FRAME = patients(240)
STEPS = np.arange(240) % 40


def load_file(path, **keys):
    return load_source(Data(source=str(path), **keys)).frame


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(15, 45), 9999], [9999]),
        ([*range(90, 180), -99, -99], [-99]),
        ([*range(18, 90), -1], [-1]),
        ([0, 1, 97, 98, 99], [97, 98, 99]),
        ([1, 2, 9, 9, 9, -9], [-9, 9]),
        (list(range(60, 100)), []),
        ([*range(60, 96), 99, 99, 99], []),
        ([0, 33, 66, 99, 99, 99], []),
        ([-1, 0, 1, 2, 3], []),
        ([0, 99, 99, 99], []),
        ([np.nan], []),
    ],
)
def test_find_missing_codes(values, expected):
    assert find_missing_codes(np.array(values, float)) == expected


def test_a_missing_code_is_no_class(load_frame):
    outcomes = np.where(STEPS == 0, 999, FRAME["outcome"] == "ill")
    assert load_frame(FRAME.assign(outcome=outcomes)).classes == ("0", "1")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([">90" if step > 30 else str(60 + step) for step in STEPS], np.minimum(60 + STEPS, 90)),
        (["<5" if step < 5 else str(step) for step in STEPS], np.maximum(STEPS, 5)),
        ([f"{36 + step / 10:.1f} C" for step in STEPS], 36 + STEPS / 10),
        ([f"{step}-" if step > 20 else str(step) for step in STEPS], np.where(STEPS > 20, -STEPS, STEPS)),
        ([f"{20 + step} y.o." for step in STEPS], 20 + STEPS),
        ([f"{step // 2:02}:{step % 2 * 30:02}" for step in STEPS], STEPS / 2),
    ],
)
def test_annotated_numbers(load_frame, texts, expected):
    np.testing.assert_allclose(load_frame(FRAME.assign(x=texts)).frame["x"], expected)


def test_a_blood_pressure_is_two_inputs(load_frame):
    table = load_frame(FRAME.assign(bp=[f"{110 + step}/{60 + step // 2}" for step in STEPS]))
    assert table.features[-2:] == ("bp (first)", "bp (second)")
    assert table.frame.loc[3, ["bp (first)", "bp (second)"]].tolist() == [113, 61]


def test_mixed_units_get_a_message(load_frame):
    frame = FRAME.assign(x=[f"{50 + step} {'kg' if step % 3 else 'lbs'}" for step in STEPS])
    assert "mixes units" in load_frame(frame).notes[0]
    with pytest.raises(dro.UserError, match="mixes units, as in '50 lbs' and '51 kg'"):
        load_frame(frame, types={"x": "number"})


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["29OCT2020", "01JAN2021:13:30:00"], ["2020-10-29", "2021-01-01 13:30"]),
        (["03/25/65", "12/31/01"], ["1965-03-25", "2001-12-31"]),
        (["9999-12-31", "2021-03-04"], [None, "2021-03-04"]),
    ],
)
def test_dates(load_frame, texts, expected):
    assert load_frame(FRAME.assign(x=texts * 120)).frame["x"][:2].tolist() == list(
        pd.to_datetime(expected, format="mixed")
    )


@pytest.mark.parametrize("values", [["AA", "Aa", "aa"], ["250.0", "250.00", "410.1"], ["Bb", "BB", "cc"]])
def test_distinct_codes_stay_apart(load_frame, values):
    assert set(load_frame(FRAME.assign(x=values * 80)).frame["x"]) == set(values)


@pytest.mark.parametrize(
    ("other", "event", "is_question"),
    [("Alive", "Deceased", False), ("No event", "Event", False), ("0", "1", False), ("1", "2", True)],
)
def test_the_positive_class_is_evident_or_a_question(tmp_path, other, event, is_question):
    FRAME.assign(outcome=np.where(FRAME["outcome"] == "well", event, other)).to_csv(tmp_path / "t.csv", index=False)
    report = dro.inspect(tmp_path / "t.csv", "outcome")
    assert report["inputs"]["positive"] == event
    assert any("is the event" in note for note in report["notes"]) == is_question


def build_messy_table(path):
    frame = FRAME.assign(
        patient_id=np.arange(240) // 2,
        bmi=np.where(STEPS == 0, 999, 20 + STEPS / 4),
        egfr=[">90" if step > 30 else str(60 + step) for step in STEPS],
        temp=[f"{36 + step / 10:.1f} C" for step in STEPS],
        bp=[f"{110 + step}/{60 + step // 2}" for step in STEPS],
        sex=["M", "m", "Male", "F", "Female", "F"] * 40,
        ward_id=10 + STEPS % 7,
        town=["Zürich", "Genève", "Köln", "São Paulo"] * 60,
        discharge=FRAME["outcome"],
    )
    path.write_text(pd.concat([frame, frame[:9]]).to_csv(index=False) + "Total,,,,1,2" + "," * 9 + "\n", "cp1252")
    return Data(source=str(path), target="outcome")


def list_file_guesses(data):
    return {guess.kind: guess for guess in list_guesses(data, load_source(data), load_table(data))}


GUESS_KINDS = [
    *("positive", "patient", "copies", "encoding", "skipped_lines", "missing_codes", "censored", "unit", "pair"),
    *("case", "synonyms", "code", "excluded"),
]


@pytest.mark.parametrize("kind", GUESS_KINDS)
def test_each_guess_is_listed_and_reversible(tmp_path, kind):
    def describe_table(data):
        table = load_table(data)
        return (
            table.source.frame.to_csv(),
            table.frame.dtypes.tolist(),
            table.features,
            str(table.patient_indices),
            table.classes,
        )

    data = build_messy_table(tmp_path / "table.csv")
    data = data.model_copy(update={"patient": ""}) if kind == "copies" else data
    guess = next(each for each in list_guesses(data, load_source(data), load_table(data)) if each.kind == kind)
    other = "mac-roman" if kind == "encoding" else next(label for label in guess.options if label != guess.selected)
    reversed_data = Data.model_validate(data.model_dump() | guess.options[other])
    assert describe_table(reversed_data) != describe_table(data)
    listed = list_guesses(reversed_data, load_source(reversed_data), load_table(reversed_data))
    assert [each.selected for each in listed if (each.kind, each.subject) == (kind, guess.subject)] == [other]


def test_one_choice_merges_the_likely_pairs(tmp_path):
    data = build_messy_table(tmp_path / "table.csv")
    merged = Data.model_validate(data.model_dump() | list_file_guesses(data)["synonyms"].options["Merge"])
    assert list(load_table(merged).frame["sex"].cat.categories) == ["Female", "Male"]


def test_inspect_describes_each_column(tmp_path):
    report = dro.inspect(build_messy_table(tmp_path / "table.csv").source)
    assert (report["rows"], report["inputs"]) == (249, {})
    assert report["columns"]["bmi"] == {"type": "number", "missing": 7, "min": 20.25, "max": 29.75}
    assert report["columns"]["smoker"] == {"type": "category", "missing": 0, "values": ["no", "yes"]}


def test_value_labels_only_name_the_codes(tmp_path):
    frame = pd.DataFrame(
        {"count": STEPS * 1.0, "pain": STEPS % 5 * 1.0, "stay": STEPS % 3 * 86_400.0 + 21_600, "y": STEPS % 2 * 1.0}
    )
    labels = {"count": {0: "None"}, "pain": {0: "No pain", 4: "Worst"}, "y": {0: "No event", 1: "Event"}}
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels, variable_format={"stay": "DTIME12"})
    table = load_table(Data(source=str(tmp_path / "t.sav"), target="y"))
    pd.testing.assert_frame_equal(table.frame[["count", "pain"]], frame[["count", "pain"]])
    assert set(table.frame["stay"]) == {6, 30, 54}
    assert table.classes == ("No event", "Event")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv.gz", lambda path: path.write_bytes(gzip.compress(FRAME.to_csv(index=False).encode()))),
        ("t.xpt", lambda path: pyreadstat.write_xport(FRAME, path)),
        ("t.txt", lambda path: FRAME.to_csv(path, sep=" ", quoting=2, index_label=False)),
        ("t.csv", lambda path: FRAME.to_csv(path, quotechar="'", quoting=2, index=False)),
    ],
)
def test_other_formats_give_the_same_table(tmp_path, name, write):
    write(tmp_path / name)
    FRAME.to_csv(tmp_path / "clean.csv", index=False)
    pd.testing.assert_frame_equal(load_file(tmp_path / name)[FRAME.columns], load_file(tmp_path / "clean.csv"))


def test_a_chosen_encoding_applies_to_spss(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"town": ["Köln", "Bern"]}), tmp_path / "t.sav")
    assert load_file(tmp_path / "t.sav", read={"encoding": "cp1252"})["town"][0] == "KÃ¶ln"


@pytest.mark.parametrize(("name", "expected"), [("t.json", "JSON"), ("t.txt", "JSON"), ("t.rds", "R data")])
def test_an_unsupported_format_is_named(tmp_path, name, expected):
    (tmp_path / name).write_text('[{"a": 1}]')
    with pytest.raises(dro.UserError, match=expected):
        load_file(tmp_path / name)


def test_a_last_patient_labelled_average_is_no_total(tmp_path):
    FRAME.assign(age=["Good"] * 239 + ["Average"]).to_csv(tmp_path / "t.csv", index=False)
    assert len(load_file(tmp_path / "t.csv")) == 240


def test_a_two_line_note_is_one_cell(tmp_path):
    FRAME.assign(note=[", ".join("abcdefghijklmnopqrst") + "\nHome today", *["none"] * 239]).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert len(load_file(tmp_path / "t.csv")) == 240


def write_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_hidden_sheet_is_not_the_default(tmp_path):
    sheets = {"shown": [["a", "b"], [1, 2], [3, 4]], "hidden": [["c", "d"], *[[1, 2]] * 50]}
    assert list(load_file(write_workbook(tmp_path / "t.xlsx", sheets)).columns) == ["a", "b"]


def test_two_header_rows_are_joined(tmp_path):
    header = [["id", "Baseline", None, "Week 12", None], [None, "SBP", "DBP", "SBP", "DBP"]]
    path = write_workbook(
        tmp_path / "t.xlsx", {"s": [*header, *([n, 100 + n, 60 + n, 110 + n, 70 + n] for n in range(30))]}
    )
    assert list(load_file(path).columns) == ["id", "Baseline SBP", "Baseline DBP", "Week 12 SBP", "Week 12 DBP"]


def test_an_empty_sheet_still_offers_the_others(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", {"full": [["a", "b"], [1, 2]], "empty": []})
    with pytest.raises(ReadError, match="sheet 'empty'") as raised:
        load_file(path, read={"sheet": "empty"})
    assert raised.value.cells.sheets == ["full", "empty"]


def test_a_zips_largest_table_is_read_and_not_its_pdf(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("codebook.pdf", bytes(100_000))
        archive.writestr("rows.csv", FRAME.to_csv(index=False))
    assert len(load_file(tmp_path / "t.zip")) == 240


def test_too_many_blank_lines_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_BLANK_RUN_LENGTH", 100)
    (tmp_path / "t.csv").write_text("a,b\n1,2\n" + "\n" * 1_000)
    with pytest.raises(dro.UserError, match="Too many blank lines"):
        load_file(tmp_path / "t.csv")


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("1," * 1_100_000)
    with pytest.raises(dro.UserError, match="characters in one line"):
        load_file(tmp_path / "t.csv")


def test_a_parquet_dictionary_is_measured_before_it_is_expanded(tmp_path):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"text": column}), tmp_path / "t.parquet", store_schema=False)
    with pytest.raises(dro.UserError, match="once unpacked"):
        load_file(tmp_path / "t.parquet")


def test_a_stray_value_among_dates_is_named(load_frame):
    dates = [f"2020-01-{1 + step % 28:02}" for step in STEPS[1:]]
    assert "mostly dates but holds 'soon'" in load_frame(FRAME.assign(x=["soon", *dates])).notes[0]


def test_labels_with_equal_natural_keys_have_a_fixed_order():
    expected = ["AA", "Aa", "aA", "aa", "site 002", "site 02", "site 2", "site 10"]
    assert list(category(np.arange(len(expected)), expected[::-1]).categories) == expected
