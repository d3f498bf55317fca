"""Reading the table of items, at the start and when more are added."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from alp_agents.campaign.intake.cells import Table, column, file_digests, opened_as_text
from alp_agents.campaign.storage.database import Database, read_fact, transaction
from alp_agents.campaign.storage.pool import ItemTable, feature_columns, load_cells, load_ids
from alp_gym.items import Items, check_kinds
from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, items_from_frame
from alp_gym.tables.ids import read_ids
from alp_gym.tables.kinds import are_file_names
from alp_gym.tables.names import cell_error, listing, name_key, usual_column


def read_items(
    table: Table, id_column: str, exclude: Iterable[str], keep_order: bool, kinds: Any, embed: Any
) -> ItemTable:
    with opened_as_text(table, "items", [id_column]) as cells:
        ids = _new_ids(cells, id_column)
        excluded = [ids.name, *(find_column(cells, name) for name in exclude)]
        layout = {
            "columns": list(cells.columns),
            "id_column": ids.name,
            "excluded": excluded,
            "decimal_mark": cells.attrs.get("decimal_mark"),
            "keep_order": bool(keep_order),
            "file_digests": file_digests(table),
        }
        items = items_from_frame(cells, excluded, kinds=kinds, embed=embed)
        if not check_kinds(kinds):
            _refuse_paths_alone(cells, items)
        return ItemTable(cells, ids.reset_index(drop=True), items, layout)


def with_more_items(database: Database, table: Table) -> ItemTable:
    """The stored items and then those in `table`, less any that are stored already."""
    layout, known = read_fact(database, "items"), load_ids(database)
    old = load_cells(database, known.index)
    with opened_as_text(table, "items", layout["columns"]) as given:
        if sorted(map(name_key, given.columns)) != sorted(map(name_key, old.columns)):
            raise InputError(f"the columns must be {listing(old.columns)}, not {listing(given.columns)}")
        new = given[[find_column(given, name) for name in old.columns]].set_axis(old.columns, axis=1)
        ids = _new_ids(new, layout["id_column"])
        positions = pd.Index(known).get_indexer(ids)
        differs = (positions >= 0) & (new.to_numpy(object) != old.to_numpy(object)[positions]).any(axis=1)
        if differs.any():
            raise cell_error(ids, differs, "is already the id of an item with other cells")

        cells = pd.concat([old.set_axis("of the stored item " + known), new[positions < 0]])
        if layout["decimal_mark"] in (None, "?"):
            layout["decimal_mark"] = given.attrs.get("decimal_mark") or layout["decimal_mark"]
        cells.attrs["decimal_mark"] = layout["decimal_mark"]
        layout["file_digests"] += file_digests(table)
        features = feature_columns(layout)
        kinds = {feature.name: feature.kind for feature in features if not feature.model}
        model = max(feature.model for feature in features)
        items = items_from_frame(cells[list(kinds)], kinds=kinds, embed=model)
        return ItemTable(cells, pd.concat([known, ids[positions < 0]], ignore_index=True), items, layout)


def listed_ids(text: str, directory: Path) -> list[str]:
    """Those in the table that `text` names or, if it names none, those in `text` itself."""
    if not os.path.isfile(text):
        return [id_.strip() for id_ in text.split(",") if id_.strip()]
    with transaction(directory) as database:
        name = read_fact(database, "items")["id_column"]
    with opened_as_text(text, "ids", [name]) as frame:
        return list(column(frame, name if name in frame else usual_column(frame, [name, "id"]) or name))


def _new_ids(frame: pd.DataFrame, id_column: str) -> pd.Series:
    if frame.empty:
        raise InputError("the table has no rows")
    return read_ids(column(frame, id_column), unique=True)


def _refuse_paths_alone(cells: pd.DataFrame, items: Items) -> None:
    names = [feature.name for feature in items.columns if not feature.model]
    if all(
        are_file_names(cells[name].iloc[:1000].str.lower().str.replace(r"\?.*", "", regex=True))
        for name in names
    ):
        raise InputError(
            f"the only thing to learn from is {listing(names)}, which names files, and the model cannot look "
            "inside them. Add a column of embeddings, such as [0.1, 0.7, ...], and --exclude the paths"
        )
