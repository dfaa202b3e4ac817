import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dro.data.columns import ColumnParser
from dro.data.kinds import kind_of
from dro.data.lists import holds_lists, parse_lists
from dro.errors import UserError
from dro.experiment import Data


def read(cells, notes=None, **keys):
    return ColumnParser(pd.DataFrame({"c": cells}), Data(source="", **keys), [] if notes is None else notes).parse()[
        "c"
    ]


def test_numbers_as_text_with_missing_ones_are_numeric():
    column = read([1, "1", "?", "", 2.5, " 14 "], notes := [])
    np.testing.assert_array_equal(column, [1, 1, np.nan, np.nan, 2.5, 14])
    assert notes == ["Column 'c': read as missing in 1 rows: '?'."]


@pytest.mark.parametrize(
    "values",
    [
        ["None", "Mild", "Severe"],
        ["NA", "EU", "APAC"],
        ["007", "012", "7"],
        ["+", "-", "++"],
        ["-", "1+"],
        ["(1)", "(2)"],
    ],
)
def test_values_that_only_look_missing_or_numeric_are_kept(values):
    assert read(values * 5).tolist() == values * 5


def test_codes_that_are_mostly_digits_stay_categories():
    codes = [str(400 + n) for n in range(19)] + ["V45"]
    assert read(codes * 10, notes := []).tolist() == codes * 10
    assert "'V45'" in notes[0]


def test_numbered_sites_are_categories_unless_the_user_says_otherwise():
    sites = [str(site) for site in range(1, 8)] * 10
    assert kind_of(read(sites)) == "category" and kind_of(read(sites, types={"c": "number"})) == "number"


def test_a_word_in_a_number_column_is_named():
    with pytest.raises(UserError, match="holds 'refused'"):
        read(["12", "refused"], types={"c": "number"})


def test_declared_missing_codes():
    np.testing.assert_array_equal(
        read(["12.5", "-99.0", "Refused", "30"], missing={"c": ["-99", "refused"]}), [12.5, np.nan, np.nan, 30]
    )


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["−2.5", "12.5%", "$1 200"], [-2.5, 12.5, 1200]),
    ],
)
def test_the_column_decides_its_decimal_mark(cells, numbers):
    assert read(cells * 2 + ["0"]).tolist() == numbers * 2 + [0]


def test_an_ambiguous_mark_is_asked_about():
    cells = ["1,234", "2,500", "17"]
    with pytest.raises(UserError, match="'1,234' could hold"):
        read(cells)
    assert read(cells, decimal=",").tolist() == [1.234, 2.5, 17]


def test_dates_are_read_only_when_their_order_is_known():
    assert read(["01/02/2024", "13/02/2024"])[0] == read(["2024-02-01"])[0] == pd.Timestamp("2024-02-01")
    assert kind_of(read(["01/02/2024", "03/02/2024"], notes := [])) == "text" and "day_first" in notes[0]
    assert read(["01/02/2024", "03/02/2024"], day_first=False)[0] == pd.Timestamp("2024-01-02")


def test_lists_are_parsed_and_never_run():
    assert read(["['a', 'b_@_1']", "[]", "[\"it's\", 'a, b']", ""]).tolist() == [
        ["a", "b_@_1"],
        [],
        ["it's", "a, b"],
        [],
    ]
    with pytest.raises(UserError, match="row 3"):
        read(["['a']", "['b']", "[__import__('os').getcwd()]"])


@given(
    st.lists(
        st.lists(st.from_regex(r"[a-zé_@][a-z ,'\[\]]{0,5}[a-z1]", fullmatch=True), max_size=4), min_size=1, max_size=5
    )
)
def test_any_printed_list_comes_back(rows):
    text = pd.Series([repr(row) for row in rows], dtype="str")
    assert holds_lists(text).all() and parse_lists(text).column().tolist() == rows


@settings(max_examples=200)
@given(st.text("[]'\", a\\\n", max_size=12))
def test_any_list_cell_gives_items_or_a_message(cell):
    try:
        assert read(["['x']", "['y', 'z']", cell]).tolist()[:2] == [["x"], ["y", "z"]]
    except UserError as error:
        assert "row 3" in str(error)
