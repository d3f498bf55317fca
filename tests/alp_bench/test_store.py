import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alp_bench
from alp_bench.analysis.run import Run
from alp_bench.api import play_plan
from alp_bench.planning.plan import make_plan
from alp_bench.planning.settings import make_settings
from alp_bench.report import write_report
from alp_bench.storage.episodes import Offers, StoredEpisode, in_units, running_total
from alp_bench.storage.keys import Key
from alp_bench.storage.store import FILE_NAME, FORMAT_VERSION, Store
from alp_gym import InputError

(SETTING,) = make_settings("spam", "concave", {}, range(1))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 10**15), st.integers(-9, 9))),
    st.lists(st.floats(0, 1), min_size=1),
)
def test_an_episode_with_purchases_of_any_size_comes_back_as_it_went_in(purchases, aucs):
    levels, costs, right = np.array(purchases, np.int64).reshape(-1, 3).T
    totals = {"spent": running_total(costs), "labels": running_total(right)}
    offers = Offers(["expert"], [0.5], np.array([[1.0], [0.9]]))
    episode = StoredEpisode(
        levels.astype(np.uint8), in_units(aucs), 0.25, totals, offers, np.array([0, 5, 3])
    )
    with Store(None) as store:
        store.add(Key(SETTING.key, "agent", 2**60), episode)
        stored = store.episodes(SETTING, "agent")[2**60]
    np.testing.assert_equal(vars(stored), vars(episode))
    np.testing.assert_allclose(stored.curve / 1e6, aucs, rtol=0, atol=5.1e-7)


def test_a_version_1_run_opens_whole(tmp_path):
    """Never make this file again: it stands for the results that users hold."""
    shutil.copy(Path(__file__).with_name("version_1.sqlite"), tmp_path / FILE_NAME)
    results = alp_bench.load(tmp_path)
    board = results.leaderboard
    assert len(results.episodes) == 16
    assert board["agent"].tolist() == ["alp-bayes", "uniform", "max-pay", "hindsight"]
    assert board["labels"].tolist() == [267.5, 180, 80, 392.5]
    assert board["saving"].tolist() == pytest.approx([0.64, 0, 0, 0.85])
    assert board["area"].tolist() == pytest.approx([0.845766, 0.734581, 0.705266, 0.926248], abs=1e-6)
    write_report(results, tmp_path)
    assert "concave-to-fixed" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_new_run_in_a_version_1_folder_keeps_its_episodes(tmp_path):
    shutil.copy(Path(__file__).with_name("version_1.sqlite"), tmp_path / FILE_NAME)
    with Store(tmp_path / FILE_NAME, read_only=True) as store:
        earlier, before = store.last_run(), alp_bench.load(tmp_path).episodes
    play_plan(make_plan("max-pay", repetitions=1), tmp_path, 0, None, quiet=True)
    with Store(tmp_path / FILE_NAME, read_only=True) as store:
        assert len(alp_bench.load(tmp_path).episodes) == 2
        assert Run(earlier, store).episodes.equals(before)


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
