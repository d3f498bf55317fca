"""The labels that a campaign starts with: gold ones, and those that were bought earlier."""

from __future__ import annotations

import pandas as pd

from alp_agents.campaign.batches import insert_batch
from alp_agents.campaign.intake.imports import EARLIER_IMPORT, insert_import
from alp_agents.campaign.intake.results import Reading, Row, class_labels, labels_of
from alp_agents.campaign.intake.tables import Source, column, item_numbers, opened
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import ItemTable
from alp_agents.campaign.storage.settings import Settings
from alp_gym.buyer.terms import MAX_SOURCES
from alp_gym.support.errors import InputError
from alp_gym.support.money import to_micros
from alp_gym.tables import parse_numbers
from alp_gym.tables.names import cell_error

Earlier = dict[int, list[Row]]
"""The answers at each payment, in millionths of a dollar."""


def read_gold(source: Source, table: ItemTable, classes: list[str]) -> dict[int, int | None]:
    id_column = table.layout["id_column"]
    with opened(source, [id_column, "label"]) as frame:
        ids = column(frame, id_column)
        items = item_numbers(ids, table.ids)
        labels = labels_of(column(frame, "label"), class_labels(classes), classes)
        contradicts = items.duplicated() & ~pd.DataFrame({"item": items, "label": labels}).duplicated()
        if contradicts.any():
            raise cell_error(ids, contradicts, "has another gold label in an earlier row")
    return dict(zip(items.tolist(), labels, strict=True))


def read_earlier(source: Source, table: ItemTable, classes: list[str]) -> Earlier:
    reading = Reading(table.layout["id_column"], "label")
    earlier: Earlier = {}
    with opened(source, [reading.id_column, "label", "price"]) as frame:
        frame = frame[column(frame, "label") != ""]
        ids, texts, prices = (column(frame, name) for name in (reading.id_column, "label", "price"))
        labels = labels_of(texts, reading.meanings(classes), classes)
        cells = (frame.index, ids, item_numbers(ids, table.ids), texts, labels, parse_numbers(prices))
        for row, id_, item, text, label, price in zip(*cells, strict=True):
            payment_micros = to_micros(price, f"the price in row {row}")
            earlier.setdefault(payment_micros, []).append(Row(row, id_, item, "", text, label))
        if len(earlier) > MAX_SOURCES:
            raise InputError(f"there are {len(earlier):,} different prices, and the limit is {MAX_SOURCES}")
    return earlier


def save_head_start(
    database: Database, settings: Settings, gold: dict[int, int | None], earlier: Earlier
) -> None:
    database.executemany("INSERT INTO gold VALUES (?, ?)", gold.items())
    answers = []
    for level, (payment_micros, rows) in enumerate(earlier.items()):
        number, items = level - len(earlier), dict.fromkeys(row.item for row in rows)
        insert_batch(
            database, number, payment_micros, settings.answer_micros(payment_micros), "Bought earlier.", items
        )
        answers += [(number, row) for row in rows]
    database.execute("UPDATE batches SET cancelled = 1")  # They await no more answers.
    insert_import(database, EARLIER_IMPORT, "earlier labels", answers)
