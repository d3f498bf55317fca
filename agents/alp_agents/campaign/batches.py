"""Opening a batch, and handing it out."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alp_agents.campaign import schedule
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.ledger import Ledger
from alp_agents.campaign.storage.pool import load_cells
from alp_gym.support.money import NANOS_PER_MICRO, from_micros
from alp_gym.support.seeding import stream


@dataclass(frozen=True, eq=False)
class Batch:
    number: int
    payment: float
    """To offer for one answer, in dollars, before the platform's fee."""
    reason: str
    items: pd.DataFrame
    """The items that still await an answer, with their cells as typed."""
    labels_per_item: int
    reserved: float
    is_new: bool


def open_batch(database: Database, ledger: Ledger) -> int | None:
    """Ask the agent for a price, and reserve the money. None where nothing more is to be bought."""
    if ledger.ending:
        return None
    settings = ledger.settings
    agent, requester = settings.make_agent(), ledger.requester(database)
    if agent.stops(requester):
        return None
    level = agent.choose(requester)
    payment_micros = requester.sources[level].price_nanos // NANOS_PER_MICRO
    answer_micros = settings.answer_micros(payment_micros)
    affordable = ledger.micros_left // (answer_micros * settings.labels_per_item)
    size = settings.batch_size or schedule.batch_size(
        ledger.rounds - settings.rounds_rewound,
        min(affordable, ledger.items_left),
        ledger.last_size,
        int(requester.labels_per_level()[level]),
    )

    number = len(ledger.posted_batches) + 1
    checks = _gold_checks(ledger, size)
    items = _next_items(database, ledger, min(size, affordable - len(checks))) + checks
    if checks:  # Workers must not be able to tell them by their place.
        stream(settings.seed, "gold places", number).shuffle(items)
    insert_batch(database, number, payment_micros, answer_micros, agent.explain(requester), items)
    return number


def insert_batch(
    database: Database,
    number: int,
    payment_micros: int,
    answer_micros: int,
    reason: str,
    items: Iterable[int],
) -> None:
    row = [number, payment_micros, answer_micros, reason]
    database.execute(
        "INSERT INTO batches (batch, payment_micros, answer_micros, reason) VALUES (?, ?, ?, ?)", row
    )
    database.executemany("INSERT INTO postings VALUES (?, ?)", ((number, item) for item in items))


def load_batch(database: Database, ledger: Ledger, number: int, is_new: bool) -> Batch:
    postings, batch = ledger.postings, ledger.batches.loc[number]
    (reason,) = database.execute("SELECT reason FROM batches WHERE batch = ?", [number]).fetchone()
    return Batch(
        number,
        from_micros(int(batch["payment_micros"])),
        reason,
        load_cells(database, postings["item"][(postings["batch"] == number) & (postings["awaited"] > 0)]),
        ledger.settings.labels_per_item,
        from_micros(int(batch["awaited"] * batch["answer_micros"])),
        is_new,
    )


def _next_items(database: Database, ledger: Ledger, count: int) -> list[int]:
    """In pool order. An item that came back without a label waits behind those posted less often."""
    query = """SELECT item FROM pool WHERE item NOT IN (SELECT value FROM json_each(?))
        ORDER BY (SELECT count(*) FROM postings WHERE postings.item = pool.item), place LIMIT ?"""
    return [item for (item,) in database.execute(query, [json.dumps(ledger.taken.tolist()), count])]


def _gold_checks(ledger: Ledger, size: int) -> list[int]:
    """The gold items to add to a batch of this size: those posted least often."""
    times_posted = ledger.postings["item"].value_counts().reindex(ledger.gold.index, fill_value=0)
    turns = stream(ledger.settings.seed, "gold order").random(len(times_posted))
    order = np.lexsort([turns, times_posted])
    return ledger.gold.index[order[: round(ledger.settings.gold_share * size)]].tolist()
