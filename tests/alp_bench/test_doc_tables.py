from pathlib import Path

import pytest

from alp_bench.storage.store import Store, reference_path


@pytest.mark.parametrize(
    ("without", "savings"),
    [([], ["alp-mtr, n = 20", "alp-mtr-fast, n = 20"]), (["alp-mtr"], ["alp-mtr-fast, n = 20"])],
)
def test_the_table_beside_the_paper_shows_the_agents_that_are_there(monkeypatch, without, savings):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "results")
    from doc_tables import TABLES, Stored

    with Store(reference_path(), read_only=True) as store:
        table = TABLES["paper"](Stored(store, without, None))
    assert list(table.filter(like="n = ")) == savings
