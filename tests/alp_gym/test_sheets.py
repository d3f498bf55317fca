import csv

import pandas as pd
import pytest

from alp_gym.support.errors import InputError
from alp_gym.tables.writing import write_csv

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-1\n=2"]
HARMLESS = ["plain", "a=b", "-5", "+1.5e3", "007", "naïve", 'say "hi", twice', "a\r=1", "a\n=1", ""]


def read_rows(path, encoding):
    with path.open(encoding=encoding, newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_no_cell_or_heading_for_people_is_a_formula(tmp_path, dtype):
    frame = pd.DataFrame({"=text": pd.Series([*FORMULAS, *HARMLESS, None], dtype=dtype), "number": -1.5})
    write_csv(frame, tmp_path / "out.csv", for_people=True)
    expected = [*("'" + cell for cell in FORMULAS), *HARMLESS, ""]
    rows = read_rows(tmp_path / "out.csv", "utf-8")
    assert rows == [["\ufeff'=text", "number"], *([cell, "-1.5"] for cell in expected)]
    assert frame.iloc[0, 0] == "=1+1"


def test_cells_for_programs_are_unchanged(tmp_path):
    cells = FORMULAS + HARMLESS
    write_csv(pd.DataFrame({"=text": cells}), tmp_path / "out.csv", for_people=False)
    assert read_rows(tmp_path / "out.csv", "utf-8") == [[cell] for cell in ["=text", *cells]]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(UnicodeEncodeError):
        write_csv(pd.DataFrame({"text": ["fine", "\ud800"]}, dtype=object), path, for_people=False)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "out.csv"
    path.touch(mode=0o600)
    write_csv(pd.DataFrame({"a": []}), path, for_people=True)
    assert path.stat().st_mode & 0o777 == 0o600
    assert read_rows(path, "utf-8-sig") == [["a"]]


@pytest.mark.parametrize(("name", "cause"), [("missing/out.csv", "no folder"), (".", "is a folder")])
def test_a_path_that_cannot_be_a_file_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / name, for_people=True)
