import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alp_bench
from alp_bench.report import write_report
from alp_bench.storage.records import make_record
from alp_bench.storage.store import FILE_NAME, FORMAT_VERSION, Store
from alp_gym import InputError


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 99)), st.lists(st.floats(0, 1), min_size=1))
def test_a_record_comes_back_as_it_went_in(levels, aucs):
    with Store(None) as store:
        store.add({("setting", "agent", 2**60): make_record(levels, np.array(aucs), 0.25)})
        record = store.records("setting", "agent")[2**60]
    assert (record.levels.tolist(), record.seconds_deciding) == (levels, 0.25)
    np.testing.assert_allclose(record.curve / 1e6, aucs, rtol=0, atol=5.1e-7)


def test_a_version_1_run_opens_whole(tmp_path):
    """Never make this file again: it stands for the results that users hold."""
    shutil.copy(Path(__file__).with_name("version_1.sqlite"), tmp_path / FILE_NAME)
    results = alp_bench.load(tmp_path)
    board = results.leaderboard
    assert len(results.episodes) == 16
    assert board["agent"].tolist() == ["hindsight", "alp-bayes", "uniform", "max-pay"]
    assert board["labels"].tolist() == [392.5, 267.5, 180, 80]
    assert board["saving"].tolist() == pytest.approx([0.85, 0.64, 0, 0])
    assert board["area"].tolist() == pytest.approx([0.926248, 0.845766, 0.734581, 0.705266], abs=1e-6)
    write_report(results, tmp_path)
    assert "concave-to-fixed" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_later_format_is_refused(tmp_path):
    database = sqlite3.connect(tmp_path / "later")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    database.close()
    with pytest.raises(InputError, match="from a later alp-gym"):
        Store(tmp_path / "later")


def test_another_kind_of_file_is_named_and_left_alone(tmp_path):
    path = tmp_path / "notes #1?.sqlite"
    path.write_text("my notes, " * 100)
    with pytest.raises(OSError, match=r"notes #1\?.sqlite: file is not a database"):
        Store(path)
    assert path.read_text() == "my notes, " * 100
