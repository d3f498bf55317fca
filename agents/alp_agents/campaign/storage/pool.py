"""The items: their cells as typed, and their features in order of purchase.

Features are stored too, because reading them from the cells takes longer than a whole decision.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alp_agents.campaign.storage.database import Database, read_fact, write_fact
from alp_gym.items import Column, Items, Rows
from alp_gym.support.seeding import stream

_ITEMS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class ItemTable:
    """All the items, in the order in which they were given. `layout` is what is stored about them."""

    cells: pd.DataFrame
    ids: pd.Series
    items: Items
    layout: dict[str, Any]

    def save(self, database: Database, seed: int) -> None:
        """Add the items that are not stored yet, and write the pool anew."""
        stored = count_items(database)
        cells = map(_to_json, self.cells.iloc[stored:].to_numpy(object).tolist())
        rows = zip(range(stored, len(self.ids)), self.ids.iloc[stored:].tolist(), cells, strict=True)
        database.executemany("INSERT INTO items VALUES (?, ?, ?)", rows)

        # Sorting by a number per item keeps the order of the old items when new ones join them.
        turns = stream(seed, "order").random(len(self.ids))
        order = np.arange(len(turns)) if self.layout["keep_order"] else np.argsort(turns)
        database.execute("DELETE FROM pool")
        database.executemany("INSERT INTO pool VALUES (?, ?, ?, ?)", _pool_rows(self.items, order))
        features = [asdict(column) for column in self.items.columns]
        write_fact(database, "items", self.layout | {"features": features, "sparse": self.items.is_sparse})


def count_items(database: Database) -> int:
    return int(database.execute("SELECT coalesce(max(item) + 1, 0) FROM items").fetchone()[0])


def load_ids(database: Database) -> pd.Series:
    return pd.Series([id_ for (id_,) in database.execute("SELECT id FROM items ORDER BY item")], dtype=str)


def load_cells(database: Database, items: Iterable[int]) -> pd.DataFrame:
    """These items' cells as typed, in the order asked for."""
    query = "SELECT cells FROM json_each(?) AS asked JOIN items ON item = asked.value ORDER BY asked.key"
    rows = database.execute(query, [json.dumps([int(item) for item in items])])
    columns = read_fact(database, "items")["columns"]
    return pd.DataFrame([json.loads(cells) for (cells,) in rows], columns=columns, dtype=str)


def feature_columns(layout: dict[str, Any]) -> tuple[Column, ...]:
    return tuple(Column(**c | {"categories": tuple(c["categories"])}) for c in layout["features"])


def load_pool(database: Database, reach: int) -> tuple[Rows, Items]:
    """The first `reach` items of the pool and any others that were posted or are gold, in pool order."""
    touched = "SELECT item FROM postings UNION SELECT item FROM gold"
    return _load(database, f"place < ? OR item IN ({touched})", [reach])


def pool_in_parts(database: Database) -> Iterator[tuple[Rows, Items]]:
    for start in range(0, count_items(database), _ITEMS_AT_ONCE):
        yield _load(database, "place >= ? AND place < ?", [start, start + _ITEMS_AT_ONCE])


def _pool_rows(items: Items, order: Rows) -> Iterator[tuple[int, int, bytes, str]]:
    for start in range(0, len(order), _ITEMS_AT_ONCE):
        part = order[start : start + _ITEMS_AT_ONCE]
        numbers = items.dense(part).astype("<f4")
        originals = [list(map(str, cells[part])) for cells in items.originals.values()]
        for row, item in enumerate(part.tolist()):
            yield start + row, item, numbers[row].tobytes(), _to_json([cells[row] for cells in originals])


def _load(database: Database, condition: str, arguments: list[int]) -> tuple[Rows, Items]:
    query = f"SELECT item, numbers, originals FROM pool WHERE {condition} ORDER BY place"
    numbers, blobs, spelt = zip(*database.execute(query, arguments), strict=True)
    layout = read_fact(database, "items")
    columns = feature_columns(layout)
    categorical = np.repeat([c.kind == "category" for c in columns], [c.width for c in columns])
    values = np.frombuffer(b"".join(blobs), "<f4").reshape(len(numbers), len(categorical))
    cells = np.array(json.loads(f"[{','.join(spelt)}]"), dtype=object).T
    originals = {
        column.name: texts.astype("datetime64[us]") if column.kind == "date" else texts
        for column, texts in zip((c for c in columns if c.kind in ("text", "date")), cells, strict=True)
    }
    stored = sparse.csr_matrix(values) if layout["sparse"] else values
    return np.array(numbers), Items(stored, categorical, columns, originals)


_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
