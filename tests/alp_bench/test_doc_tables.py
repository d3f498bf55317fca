"""The docs' result tables, and the script that keeps the shipped episodes."""

import importlib
from pathlib import Path

import pytest

from alp_bench.storage.keys import Key
from alp_bench.storage.store import Store, shipped_path


@pytest.fixture
def update(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "results")
    return importlib.import_module("update")


def test_the_docs_tables_equal_the_stored_episodes(update):
    with Store(shipped_path(), read_only=True) as store:
        for page, text in update.written_pages(update.Shipped(store)).items():
            assert page.read_text(encoding="utf-8") == text, "run benchmarks/results/update.py write"


def test_only_episodes_that_were_played_again_are_dropped(update):
    replaced = [Key("s@1.1", "a@1", 0), Key("s@1.2", "a@1", 0)]
    current = [Key("s@1.2", "a@2", 0), Key("s@1.2", "a@2", 1)]
    unmatched = [Key("s@1.1", "a@1", 1), Key("other@1.1", "a@1", 0), Key("s@1.1", "b@1", 0)]
    with Store(None) as store:
        store.change(
            "INSERT INTO episodes (setting, agent, seed) VALUES (?, ?, ?)",
            [*replaced, current[0], *unmatched],
        )
        update.drop_replaced(store, current)
        assert store.stored(replaced + current + unmatched) == [current[0], *unmatched]
