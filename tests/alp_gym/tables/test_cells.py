import base64
import datetime
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alp_gym.support.errors import InputError
from alp_gym.tables import columns, items_from_frame, normalise_answers, parse_numbers, read_table
from alp_gym.tables.features import IdColumnWarning, items_like

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def column(cells):
    return pd.Series(cells, index=range(2, 2 + len(cells)), name="cost")


def items_of(cells):
    return items_from_frame(column(cells).to_frame())


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,02", "1", "1,250"], [0.02, 1, 1.25]),
        (["$0.02", " $1,234.50", "-$3"], [0.02, 1234.5, -3]),
        (["$1,234", "5"], [1234, 5]),
        (["0,5 €", "1.234,5 €", "2 EUR"], [0.5, 1234.5, 2]),
        (["1\u00a0234,5", "−2"], [1234.5, -2]),
        (["1.234", "1e-3", "+.5", "５"], [1.234, 0.001, 0.5, 5]),
        (["(12.50)", "($1,234.00)", "$ (3)", "4.5-", " $-   ", "$2"], [-12.5, -1234, -3, -4.5, 0, 2]),
        (["(5%)", "5%"], [-0.05, 0.05]),
        (["85%", "0.9"], [0.85, 0.9]),
        ([1, "2.5"], [1, 2.5]),
        ([], []),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    assert parse_numbers(column(cells)).to_dict() == dict(enumerate(numbers, 2))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "5 cents"], "row 3, column 'cost': '5 cents' is not a number"),
        (["1", ""], "row 3, column 'cost': an empty cell"),
        ([1, np.inf], "row 3.*'inf'"),
        (["1", "1,234"], "row 3.*ambiguous"),
        (["1.5", "2.5", "2,5"], "row 4.*another decimal mark"),
        (["$1", "€2"], r"row 3.*is not in \$"),
        (["1", "1.2.3"], "row 3"),
    ],
)
def test_a_doubtful_number_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(column(cells))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_amounts_are_read_back(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert parse_numbers(column(cells)).tolist() == [cent / 100 for cent in cents]


def test_answers_have_one_spelling():
    typed = ["Yes", "yes ", "ＹＥＳ.", 1, "1.0", "1,0", 10, "-1", "0.50", "Not  spam", None, " "]
    expected = ["yes"] * 3 + ["1"] * 3 + ["10", "-1", "0.5", "not spam", "", ""]
    assert normalise_answers(column(typed)).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1.5", "?", "#DIV/0!", "n/a", ""], "number", [1.5, *[np.nan] * 4]),
        (["5 kg", "7.5 kg", ""], "number", [5, 7.5, np.nan]),
        (["13:45:10", "13:45", "1:45 PM", "12:05 a.m.", ""], "number", [49510, 49500, 49500, 300, np.nan]),
        (["59:30", "1:02:10", "9:05.5", "1 day, 2:00:00"], "number", [3570, 3730, 545.5, 93600]),
        ([datetime.time(0, 1), None], "number", [60, np.nan]),
        (["(12.50)", "3.00", "TBD"], "number", [-12.5, 3, np.nan]),
        (["TRUE", "false", ""], "number", [1, 0, np.nan]),
        ([True, False, None], "number", [1, 0, np.nan]),
        (pd.array([1, None]), "number", [1, np.nan]),
        (["Paris", "paris ", "NA", "", "Zu\u0308rich", "Zürich"], "category", [1, 1, 0, np.nan, 2, 2]),
        (["1", "2", "3+", "1"], "category", [0, 1, 2, 0]),
        (pd.Categorical([30, 10, 30], categories=[99, 30, 10]), "category", [1, 0, 1]),
        (["2024-01-31", "31 Jan 2024", "Feb 1, 2024", ""], "date", [45322, 45322, 45323, np.nan]),
        (["31/01/2024", "01/02/2024", "2024-02-01"], "date", [45322, 45323, 45323]),
        (["1/31/2024", "2/1/2024 12:00"], "date", [45322, 45323.5]),
        (pd.to_datetime(["2024-01-31", None]), "date", [45322, np.nan]),
        ([[1, 2], None, np.array([3, 4])], "vector", [1, 2, np.nan, np.nan, 3, 4]),
        (["[1.5, -2e-1]", "[3 4]"], "vector", [1.5, -0.2, 3, 4]),
        (["a fine film", "dull and long", None], "text", []),
        (["这部电影很好看", "我不喜欢这个"], "text", []),
    ],
)
def test_what_a_column_holds(cells, kind, values):
    items = items_of(cells)
    assert items.columns[0].kind == kind
    np.testing.assert_array_equal(items.dense().ravel(), np.float32(values))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(50)), "about 7"], "row 52, column 'cost': 'about 7' is not a number"),
        ([*map(str, range(50)), "seven"], "row 52.*'seven' is not a number.*state its kind"),
        ([*map(str, range(50)), *["<5"] * 20], "row 52.*'<5' is not a number"),
        ([f"{n} {'kg' if n % 3 else 'lb'}" for n in range(60)], "row 2.*'0 lb' is not in 'kg'"),
        (["01/02/2024", "03/04/2024"], "row 2.*day or the month first"),
        (["2024-01-31", "2024-02-31"], "row 3.*is not a date"),
        ([[1, 2], [1, 2], [1]], "row 4.*not a list of 2 numbers"),
        ([1j, 2j], "complex"),
    ],
)
def test_a_doubtful_feature_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        items_of(cells)


ROWS = 300
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("PassengerId", RNG.permutation(10**6)[:ROWS]),
        ("tweet_id", 2**62 + np.arange(ROWS)),
        ("ticket", np.sort(RNG.permutation(2 * ROWS)[:ROWS])),
        ("ref", [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(ROWS)]),
        ("token", [base64.b64encode(RNG.bytes(9)).decode() for _ in range(ROWS)]),
        ("order", [f"ORD-{2020 + n % 3}-{n}" for n in range(ROWS)]),
        ("photo", [f"https://example.org/{'dog' if n % 2 else 'cat'}/{n}.jpg" for n in range(ROWS)]),
        ("link", [f"img/{n}.png" for n in range(ROWS)]),
    ],
)
def test_an_id_column_is_left_out_with_a_warning(name, cells):
    frame = pd.DataFrame({name: cells, "x": RNG.random(ROWS)})
    with pytest.warns(IdColumnWarning, match=name):
        items = items_from_frame(frame)
    assert items.digest() == items_from_frame(frame, exclude=[name]).digest()


def test_measurements_are_not_taken_for_ids():
    frame = pd.DataFrame(
        {
            "income": RNG.permutation(10**6)[:ROWS],
            "store_id": RNG.integers(9, size=ROWS),
            "index": RNG.random(ROWS),
            "sales_rank": np.arange(ROWS),
            "finish": RNG.permutation(ROWS),
            "paid": RNG.integers(ROWS, size=ROWS),
        }
    )
    assert items_from_frame(frame).values.shape == (ROWS, 6)


@pytest.mark.parametrize("spell", [str, "{} kg".format, "0:{:02}".format, "{}/12/1999".format])
def test_words_that_recur_among_many_values_are_missing(spell):
    values = [spell(n) for n in range(1, 31)]
    with pytest.warns(columns.UnreadCellsWarning, match="60 cells count as missing: 'pending', 'ask us'"):
        items = items_of([*values, *["Pending", "pending", "ask us"] * 20])
    assert items.digest() == items_of([*values, *[None] * 60]).digest()


def test_a_stated_kind_wins():
    frame = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "zip": np.arange(ROWS) % 2 * 90210,
            "tag": ["a", "b"] * (ROWS // 2),
            "day": 20240131,
            "rooms": ["1", "3+"] * (ROWS // 2),
            "leak": 0.5,
        }
    )
    kinds = {"ID": "number", "zip": "category", "tag": "Text", "day": "date", "rooms": "number", "leak": "id"}
    with pytest.warns(columns.UnreadCellsWarning, match="'3[+]'"):
        items = items_from_frame(frame, kinds=kinds)
    assert [column.kind for column in items.columns] == ["number", "category", "text", "date", "number"]
    np.testing.assert_array_equal(items.values[:2], [[0, 0, 45322, 1], [1, 1, 45322, np.nan]])


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"x": "colour"}, "unknown kind of column 'colour'; choose from number, category"),
        ({"y": "text"}, "no column 'y'"),
        (["x"], "COLUMN=KIND"),
        (["x=number"], "row 0, column 'x': 'red' is not a number"),
    ],
)
def test_a_kind_that_cannot_hold_is_named(kinds, message):
    with pytest.raises(InputError, match=message):
        items_from_frame(pd.DataFrame({"x": ["red", "blue"]}), kinds=kinds)


def test_a_text_id_is_not_counted_as_categories(monkeypatch):
    monkeypatch.setattr(columns, "MAX_CATEGORIES", ROWS - 1)
    frame = pd.DataFrame({"ref": [f"A{n}" for n in range(ROWS)], "x": 0.5})
    with pytest.warns(IdColumnWarning, match="ref"):
        assert items_from_frame(frame).values.shape == (ROWS, 1)


def test_new_rows_are_read_like_the_earlier_ones():
    frame = pd.DataFrame(
        {
            "city": ["Rome", "Oslo", "7"],
            "note": ["a fine film", "dull and long", "ok"],
            "at": ["9:30", "10:00", ""],
            "day": ["2024-01-31", "", "2024-02-01"],
            "e": [[1, 2], [3, 4], None],
        }
    )
    items = items_from_frame(frame)
    for row in range(3):
        alone = frame.iloc[[row], ::-1].rename(columns=str.upper).assign(other=1)
        assert items_like(alone, items.columns).digest() == items.take([row]).digest()
    assert np.isnan(items_like(frame.assign(city="Bern"), items.columns).values[:, 0]).all()
    with pytest.raises(InputError, match="lists of 2 numbers"):
        items_like(frame.assign(e="[1, 2, 3]"), items.columns)


def test_unique_words_are_text_when_there_is_nothing_else():
    words = [f"site{n}.example" for n in range(ROWS)]
    assert items_of(words).texts() == words
    with pytest.raises(InputError, match="no column is left"):
        items_from_frame(pd.DataFrame({"id": words}))


def test_a_table_read_as_text_gives_the_same_items(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1.5, None, -3],
            "flag": [True, False, True],
            "kind": ["a", "b", "a"],
            "day": pd.to_datetime(["2024-01-31", None, "2024-03-01"]),
            "note": ["one fine day", "two; or, three", ""],
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    tables = [read_table(path, as_text=as_text) for path in tmp_path.iterdir() for as_text in (False, True)]
    assert {items_from_frame(table).digest() for table in tables} == {items_from_frame(frame).digest()}
