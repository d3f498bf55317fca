import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, parse_numbers, read_table
from alp_gym.tables.formats import content as contents
from alp_gym.tables.formats import delimited

CLEAN = "id,cost,city\n007,1.5,Zürich\n008,2.25,NA\n009,,New York\n"
CELLS = [["007", "1.5", "Zürich"], ["008", "2.25", "NA"], ["009", "", "New York"]]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", as_text=True, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, as_text=as_text, **options)

    return write_and_read


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


SAVED_AS = {
    "clean": (CLEAN, [2, 3, 4]),
    "byte-order mark": ("\ufeff" + CLEAN, [2, 3, 4]),
    "Excel's CSV": (CLEAN.replace(",", ";").encode("cp1252"), [2, 3, 4]),
    "Excel's Unicode text": (CLEAN.replace(",", "\t").encode("utf-16"), [2, 3, 4]),
    "Windows": (CLEAN.replace("\n", "\r\n"), [2, 3, 4]),
    "old Mac": (CLEAN.replace("\n", "\r"), [2, 3, 4]),
    "semicolons": (CLEAN.replace(",", ";"), [2, 3, 4]),
    "tabs": (CLEAN.replace(",", "\t"), [2, 3, 4]),
    "bars": (CLEAN.replace(",", "|"), [2, 3, 4]),
    "spaces": (CLEAN.replace(",", ", "), [2, 3, 4]),
    "trailing separator": (CLEAN.replace("\n", ",\n"), [2, 3, 4]),
    "trailing separator below the header": (CLEAN.replace("\n", ",\n").replace("city,", "city"), [2, 3, 4]),
    "title": ("Costs of May\n\n" + CLEAN, [4, 5, 6]),
    "title, byte-order mark and quotes": ('\ufeff"Costs,\nof May"\n' + CLEAN, [3, 4, 5]),
    "title on an old Mac": (("Costs\n\n" + CLEAN).replace("\n", "\r"), [4, 5, 6]),
    "padded title": ("Costs,,\n,,\n" + CLEAN, [4, 5, 6]),
    "export details": ("Exported,2024-05-01\nBy,Accounts\n" + CLEAN, [4, 5, 6]),
    "Markdown fence": ("```csv\n" + CLEAN + "```\n", [3, 4, 5]),
    "Markdown fence on Windows": (("\ufeff```\n" + CLEAN + "```").replace("\n", "\r\n"), [3, 4, 5]),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";"), [3, 4, 5]),
    "empty rows": (
        "\n" + CLEAN.replace("\n007", "\n\n007").replace("\n009", "\n , ,\n009") + ",,\n",
        [4, 5, 7],
    ),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_file_gives_the_same_cells_however_it_was_saved(read, variant):
    content, row_numbers = SAVED_AS[variant]
    frame = read(content)
    assert frame.columns.tolist() == ["id", "cost", "city"]
    assert frame.to_numpy().tolist() == CELLS
    assert frame.index.tolist() == row_numbers


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("GZ", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_compressed_files(read, suffix, compress):
    content = compress(CLEAN.encode())
    assert read(content, f"table.csv.{suffix}").to_numpy().tolist() == CELLS
    with pytest.raises(InputError, match=r"cut\.csv"):
        read(content[:-12], f"cut.csv.{suffix}")


def test_parquet_keeps_a_named_index_and_whole_numbers(tmp_path):
    frame = pd.DataFrame({"id": ["007", "008"], "n": pd.array([2**60 + 1, None]), "e": [[0.5] * 2000] * 2})
    frame.set_index("id").to_parquet(tmp_path / "table.parquet")
    text = read_table(tmp_path / "table.parquet", as_text=True)
    assert text[["id", "n"]].to_numpy().tolist() == [["007", str(2**60 + 1)], ["008", ""]]
    assert text["e"][2] == str([0.5] * 2000)


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About"])
    sheet = book.create_sheet()
    for row in [[], ["Costs"], ["id", "cost", "city"], ["007", 1.5, "Zürich"], [], [8, None, "NA"]]:
        sheet.append([None, *row])
    book.save(tmp_path / "book.xlsx")
    frame = read_table(tmp_path / "book.xlsx", as_text=True)
    assert frame.to_dict("index") == {
        4: {"id": "007", "cost": "1.5", "city": "Zürich"},
        6: {"id": "8", "cost": "", "city": "NA"},
    }
    assert read_table(tmp_path / "book.xlsx", columns_wanted=["about"]).columns.tolist() == ["About"]


def test_a_hidden_sheet_is_never_read(tmp_path):
    book = openpyxl.Workbook()
    for sheet, state, rows in (
        (book.active, "veryHidden", 9),
        (book.create_sheet(), "hidden", 9),
        (book.create_sheet(), "visible", 1),
    ):
        sheet.sheet_state = state
        for row in [["state"], *[[state]] * rows]:
            sheet.append(row)
    book.active = 2
    book.save(tmp_path / "book.xlsx")
    for wanted in ([], ["state"]):
        assert read_table(tmp_path / "book.xlsx", columns_wanted=wanted)["state"].tolist() == ["visible"]


@pytest.mark.parametrize("header", [["```"], ["\ufeffa", " b"], ["a, b"]])
def test_a_workbooks_cells_arrive_unchanged(tmp_path, header):
    texts = [" x", "a, b", '"so', 'say "no"', "two\nlines", "a;b\tc", "007", "1,250", "NA", "#N/A", "```"]
    values = [0.3, 1e-7, 10**15 + 1, True, datetime.date(2024, 1, 31), datetime.time(13, 45)]
    book = openpyxl.Workbook()
    for row in [header, *([cell] * len(header) for cell in texts + values)]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    frame = read_table(tmp_path / "book.xlsx", as_text=True)
    assert frame.columns.tolist() == [name.strip() for name in header]
    spelt = ["0.3", "1e-07", "1000000000000001", "True", "2024-01-31", "13:45:00"]
    assert frame.iloc[:, -1].tolist() == texts + spelt


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.json", lambda frame: frame.to_json(orient="records", indent=1)),
        ("t.json", lambda frame: frame.to_json()),
        (
            "t.json",
            lambda frame: json.dumps({"count": 3, "rows": json.loads(frame.to_json(orient="records"))}),
        ),
        ("t.json", lambda frame: frame.to_json(orient="records", lines=True)),
        (
            "t.manifest",
            lambda frame: "\ufeff" + frame.to_json(orient="records", lines=True).replace("\n", "\r\n\n"),
        ),
        ("t.jsonl.gz", lambda frame: gzip.compress(frame.to_json(orient="records", lines=True).encode())),
    ],
)
def test_json_in_its_usual_shapes(read, name, write):
    content = write(read(CLEAN, as_text=False, text_columns=["ID"]))
    assert read(content, name).to_numpy().tolist() == CELLS
    assert read(content, name, as_text=False)["cost"].dtype == float


def test_nested_json_becomes_columns_and_a_wanted_list_becomes_rows(read):
    def mark(by, *choices):
        return {"by": by, "result": [{"value": {"choices": choices}}] * bool(choices)}

    content = json.dumps(
        [
            {"data": {"id": 2**60 + 1, "e": [1, 0.5]}, "marks": [mark(1, "a"), mark(2, "b", "c")]},
            {"data": {"id": 5}, "marks": [mark(1)]},
            {"data": {"id": None, "e": [0, 0]}, "marks": []},
        ]
    )
    assert read(content, "t.json", columns_wanted=["marks.result.value.choices"]).to_dict("list") == {
        "data.id": [str(2**60 + 1)] * 2 + ["5", ""],
        "data.e": ["[1, 0.5]"] * 2 + ["", "[0, 0]"],
        "marks.by": ["1", "2", "1", ""],
        "marks.result.value.choices": ["a", '["b", "c"]', "", ""],
    }
    frame = read(content, "t.json")
    assert frame["marks.by"].to_dict() == {1: "[1, 2]", 2: "1", 3: ""}
    assert "marks.result.value.choices" in frame


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("content", "costs"),
    [
        ("n;cost\na;1.250\nb;980\n", None),
        ("n\tcost\na\t1.250 €\nb\t2.400 €\n", None),
        ("n;cost\n1.5;1.250\n2,5;980\n", None),
        ('n,cost\n"1,5",1.250\n2,980\n', None),
        ("n,cost\na,1.250\nb,980\n", [1.25, 980]),
        ("n;cost\n0,125;1.250\n1;980\n", [1250, 980]),
        ("n;cost\n0.5;1.250\n1;980\n", [1.25, 980]),
        ("n;cost\na;1.250\nb;1.000.000\n", [1250, 10**6]),
        ("n;cost\na;1.250\nb;0.125\n", [1.25, 0.125]),
        ("n;cost\na;$1.250\nb;$2\n", [1.25, 2]),
    ],
)
def test_a_point_before_three_digits_is_read_rightly_or_named(read, as_text, content, costs):
    cells = read(content, as_text=as_text)["cost"]
    if costs is None:
        with pytest.raises(InputError, match=r"row 2, column 'cost': '1\.250.*ambiguous"):
            parse_numbers(cells)
    else:
        assert parse_numbers(cells).tolist() == costs


@pytest.mark.parametrize("as_text", [False, True])
def test_one_decimal_comma_settles_the_rest_of_the_file(read, as_text):
    frame = read("a;b;c\n1,5;1.234;1,234\n2;987;5\n", as_text=as_text)
    assert [parse_numbers(frame[name]).tolist() for name in "abc"] == [[1.5, 2], [1234, 987], [1.234, 5]]


@pytest.mark.parametrize(
    "cells",
    [
        ["1,5", "2,5", "3"],
        ["fine", "good, cheap", "bad, slow, dear", "so, so, so, so"],
        ["hi, you", "ok, then"],
        ["a", "b"],
    ],
)
def test_one_column_keeps_its_commas(read, cells):
    assert read("\n".join(["only", *cells])).to_dict("list") == {"only": cells}


def test_wanted_columns_find_a_header_that_looks_like_the_rows_above_it(read):
    frame = read("Exported,today\ntask,cost\na,1\n", columns_wanted=["Cost"])
    assert frame.to_dict("index") == {3: {"task": "a", "cost": "1"}}


def test_unnamed_columns_with_values_are_kept(read):
    assert read(",a\n0,x\n1,y\n").columns.tolist() == ["Unnamed: 0", "a"]
    assert read("id,answer,\n1,yes,check\n2,no,\n").index.tolist() == [2, 3]


def test_mechanical_turk(read):
    header = [
        *(f"Fixed{n}" for n in range(27)),
        "Input.id",
        "Input.text",
        "Answer.label",
        "Approve",
        "Reject",
    ]
    rows = [[*["x", ""] * 13, "$0.02", f"00{n}", 'a; "b",\r\nc', "Yes"] for n in range(3)]
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows([header, *rows])
    frame = read(buffer.getvalue())
    assert frame.columns.tolist() == header
    assert frame.to_numpy().tolist() == [[*row, "", ""] for row in rows]
    assert frame.index.tolist() == [2, 3, 4]


def test_toloka(read):
    content = "INPUT:id\tINPUT:text\tOUTPUT:label\tASSIGNMENT:status\n"
    content += '1\t"a,\nb"\tyes\tAPPROVED\n\t\t\t\n2\tc\t\tEXPIRED\n'
    frame = read(content, "results.tsv")
    assert frame.to_numpy().tolist() == [["1", "a,\nb", "yes", "APPROVED"], ["2", "c", "", "EXPIRED"]]
    assert frame.index.tolist() == [2, 4]


def test_label_studio(read):
    frame = read('"ID","annotator","id","sentiment"\n"007",1,55,"Positive"\n')
    assert [frame[find_column(frame, name)][2] for name in ("ID", "id", " Sentiment")] == [
        "007",
        "55",
        "Positive",
    ]
    with pytest.raises(InputError, match="could be any of 'ID', 'id'"):
        find_column(frame, "Id")
    with pytest.raises(InputError, match=r"no column 'label'.*'annotator'"):
        find_column(frame, "label")


def test_a_stray_quote_in_a_tsv_swallows_no_rows(read):
    texts = ['"Never', "plain", 'he said "no" twice', "last"]
    assert read("text\ty\n" + "".join(f"{text}\t1\n" for text in texts))["text"].tolist() == texts


def test_a_word_far_down_a_column_of_numbers_leaves_every_cell_as_typed(read):
    frame = read("a,b\n" + "007,1\n" * 300_000 + "x,1\n", as_text=False)
    assert frame["a"].value_counts().to_dict() == {"007": 300_000, "x": 1}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "the file is empty"),
        ("id,city\n1,Москва\n2,Привет мир\n".encode("cp1251"), "t.csv", "not UTF-8, UTF-16 or Windows-1252"),
        ('{"a": 1}\n{"a": }', "t.jsonl", "line 2, character 7 is not JSON"),
        ('[{"a": 1}, 2]', "t.json", "row 2 must be an object"),
        ("[" * 100_000, "t.json", "nested too deeply"),
        ('{"a.b": 1, "a": {"b": 2}}', "t.json", "more than one column is called 'a.b'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv", "row 3 has more cells than the 2"),
        ("a,b\n" + '1,"x\ny"\n' * 300 + "3,4,5\n", "t.csv", "row 302 has more cells than the 2"),
        ('a,b\n1,2\n3,"x\n5,6\n7,"y\n', "t.csv", "row 3 has a cell that starts with a quote"),
        ("a,b,a\n1,2,3\n", "t.csv", "more than one column is called 'a'"),
        ("task,cost\na,1\nb,2.5\nTotal,3.5\n", "t.csv", "row 4 holds the totals"),
        (CLEAN, "t.parquet", r"t\.parquet"),
        (CLEAN, "t.xlsx", r"t\.xlsx"),
        (CLEAN, "t.pkl", "Save the table as CSV"),
        (",".join(map("c{}".format, range(20_001))), "t.csv", "too many columns: 20,001"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_the_word_total_is_an_item_like_any_other(read):
    assert len(read("word,n\nsome,1\nmore,2\ntotal,9\n")) == 3


def test_limits_hold_before_parsing(read, monkeypatch):
    monkeypatch.setattr(contents, "MAX_BYTES", 1000)
    monkeypatch.setattr(delimited, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="bytes once decompressed"):
        read(gzip.compress(b"1,2\n" * 1000), "t.csv.gz")
    with pytest.raises(InputError, match="too many lines: 11"):
        read("a,b\n" + "1,2\n" * 11)


def test_a_large_compressed_file_is_measured_before_it_is_held(read, monkeypatch):
    monkeypatch.setattr(contents, "_HELD_UNCOUNTED", 10)
    assert read(gzip.compress(CLEAN.encode()), "t.csv.gz").to_numpy().tolist() == CELLS
    monkeypatch.setattr(contents, "MAX_BYTES", 50_000_000)
    content = gzip.compress(b"1,2\n" * 250_000) * 60
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="too many bytes"):
            read(content, "t.csv.gz")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    cells=st.lists(st.tuples(*[st.text('ab1 ,;\t|"\n\ré', max_size=6)] * 2), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, cells, separator):
    rows = [[f"{number:03}", *row] for number, row in enumerate(cells)]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["id", "x", "y"], *rows])
    frame = read_table(path, as_text=True)
    assert frame.to_numpy().tolist() == rows
    assert np.array_equal(frame.index, 2 + np.arange(len(rows)))
