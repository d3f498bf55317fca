"""The labels that a campaign starts with: gold ones, and answers that were bought earlier."""

from dataclasses import replace

import numpy as np
import pandas as pd

from alp_agents.campaign.buying.batches import insert_batch
from alp_agents.campaign.intake.cells import Table, column, opened_as_text
from alp_agents.campaign.intake.delivery import Line, Meanings
from alp_agents.campaign.intake.imports import insert_answers, insert_import
from alp_agents.campaign.intake.price_list import payment_level
from alp_agents.campaign.storage.database import Database, read_fact
from alp_agents.campaign.storage.pool import load_ids
from alp_agents.campaign.storage.setup import Setup
from alp_agents.campaign.storage.sources import StoredSource, load_sources, save_sources, source_named
from alp_gym.buyer.terms import ANSWERS_AT_A_PAYMENT, MAX_ANSWERS, MAX_SOURCES
from alp_gym.support.errors import InputError
from alp_gym.support.money import to_nanos
from alp_gym.tables import normalise_answers, parse_numbers
from alp_gym.tables.answers import AnswerTable
from alp_gym.tables.classes import Classes
from alp_gym.tables.names import cell_error, usual_column

UNNAMED_SOURCE = "earlier"


def save_gold(database: Database, table: Table, setup: Setup) -> None:
    id_column = read_fact(database, "items")["id_column"]
    with opened_as_text(table, "gold", [id_column, "label"]) as frame:
        if not len(frame):
            return
        answers = _answers(frame, id_column)
        items, labels = (
            answers.items_among(load_ids(database)),
            Classes.named(setup.classes).read(answers.labels),
        )
        pairs = pd.DataFrame({"item": items, "label": labels})
        if (contradicts := pairs["item"].duplicated() & ~pairs.duplicated()).any():
            raise cell_error(answers.ids, contradicts, "has another gold label in an earlier row")
    database.executemany("INSERT OR REPLACE INTO gold VALUES (?, ?)", pairs.to_numpy().tolist())


def save_earlier(database: Database, table: Table, setup: Setup) -> None:
    """A batch for each source and price, with numbers below 0."""
    id_column = read_fact(database, "items")["id_column"]
    with opened_as_text(table, "earlier", [id_column, "label"]) as frame:
        if len(frame):
            frame = frame[_answers(frame, id_column).labels.str.strip() != ""]
        if not len(frame):
            return
        rows = _earlier_rows(frame, id_column, database, setup)
        groups = list(rows.groupby(["source", "price"], sort=False, dropna=False))
        if len(groups) > MAX_SOURCES:
            raise InputError(f"there are {len(groups):,} sources and prices, and the limit is {MAX_SOURCES}")
        number = insert_import(database, "earlier answers", "earlier")
        for batch, ((name, price), own) in enumerate(groups, -len(groups)):
            nanos = (
                None
                if np.isnan(price)
                else to_nanos(price, f"the price in row {own.index[0]}", may_be_free=True)
            )
            source = _source(database, setup, name, nanos, own)
            insert_batch(
                database, batch, source, 1, "earlier", "Bought earlier.", own["item"].unique().tolist()
            )
            cells = own[["item", "text", "label", "worker"]].itertuples()
            lines = (
                Line(row, "", item, text, label, worker=worker) for row, item, text, label, worker in cells
            )
            insert_answers(database, number, ((batch, line, source.cost_nanos) for line in lines))


def _answers(frame: pd.DataFrame, id_column: str) -> AnswerTable:
    return AnswerTable.of(
        frame, id_column=id_column if id_column in frame else usual_column(frame, [id_column])
    )


def _earlier_rows(frame: pd.DataFrame, id_column: str, database: Database, setup: Setup) -> pd.DataFrame:
    answers, blank = _answers(frame, id_column), pd.Series("", frame.index)
    sources = blank if answers.sources is None else answers.sources.str.strip()
    if (sources == "predicted").any():
        raise cell_error(
            sources, sources == "predicted", "marks a model's guess, and no answer. Delete those rows"
        )
    price = usual_column(frame, ["price"])
    rows = pd.DataFrame(
        {
            "item": answers.items_among(load_ids(database)),
            "text": answers.labels,
            "label": Meanings(Classes.named(setup.classes)).read(answers.labels),
            "worker": blank if answers.workers is None else answers.workers.str.strip(),
            # Another campaign's export says only "bought" there.
            "source": sources.mask(sources == "bought", ""),
            "price": parse_numbers(column(frame, price), allow_missing=True) if price else np.nan,
        }
    )
    keys = rows[["item", "source", "price"]].assign(worker=normalise_answers(rows["worker"]))
    return rows[~keys.duplicated(keep="last") | (rows["worker"] == "")]


def _source(
    database: Database, setup: Setup, name: str, price_nanos: int | None, rows: pd.DataFrame
) -> StoredSource:
    """With the price that was paid then. One that the campaign does not know is stored, and not offered."""
    if price_nanos and not name:
        source = payment_level(price_nanos, setup, offered=False)
    else:
        most = min(int(rows["item"].value_counts().max()), MAX_ANSWERS)
        most = max(most, ANSWERS_AT_A_PAYMENT) if rows["worker"].nunique() > 1 else most
        fee_nanos = setup.fee_nanos(price_nanos) if price_nanos else 0
        source = StoredSource(name or UNNAMED_SOURCE, price_nanos or 0, most, False, fee_nanos, offered=False)
    known = load_sources(database)
    if (index := source_named(known, source.name)) is None:
        save_sources(database, [source])
        return source
    return known[index] if price_nanos is None else replace(known[index], price_nanos=price_nanos)
