"""Opening a batch, and handing it out."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from alp_agents.campaign.buying.choosing import Choice, choose
from alp_agents.campaign.buying.offers import answers_left, ending
from alp_agents.campaign.buying.view import View
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import load_cells, load_ids
from alp_agents.campaign.storage.sources import StoredSource
from alp_gym.buyer.ledger import distinct
from alp_gym.buyer.selection import doubtful_items
from alp_gym.items import Rows
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, from_nanos
from alp_gym.support.seeding import stream
from alp_gym.tables.ids import match_ids
from alp_gym.tables.names import listing


@dataclass(frozen=True, eq=False)
class Batch:
    number: int
    source: str
    """A payment level is named by its price, as `$0.14`."""
    payment: float
    """To offer for one answer, in dollars, before the platform's fee."""
    reason: str
    items: pd.DataFrame
    """The items that still await an answer, with their cells as typed."""
    labels_per_item: int
    reserved: float
    is_new: bool
    second_opinions: int
    """How many of the items have a label already."""
    withheld: int
    """How many more items await an answer that the money no longer covers."""


def open_batch(
    database: Database, accounts: Accounts, automatic: Collection[int] = (), view: View | None = None
) -> int | None:
    """Ask the agent what to buy, and reserve the money. None where nothing more is to be bought."""
    if ending(accounts) or (choice := choose(database, accounts, automatic, view)) is None:
        return None
    kind = "automatic" if choice.source in automatic else "round"
    return _open(database, accounts, _with_gold_checks(accounts, choice), kind)


def open_asked_batch(
    database: Database, accounts: Accounts, source: int, ids: list[Any], doubtful: int | None
) -> int:
    name, postings = accounts.sources[source].name, accounts.postings
    if bool(ids) == (doubtful is not None):
        raise InputError("give either the items' ids, or how many of the most doubtful labels to ask about")
    if not accounts.sources[source].offered:
        raise InputError(f"{name} is not on offer. Give it a price with `extend`")
    if ids:
        cells = pd.Series(ids, dtype=object)
        if ((items := match_ids(cells, load_ids(database))) < 0).any():
            raise InputError(f"no item has the id {listing(cells[items < 0], 10)}")
        is_awaited = accounts.count(postings[postings["awaited"] > 0])[source, items] > 0
        is_used_up = answers_left(accounts)[source, items] < accounts.answers_per_item(source)
        for is_wrong, problem in (
            (is_awaited, "is being asked about"),
            (is_used_up, "has no more answers for"),
        ):
            if is_wrong.any():
                raise InputError(f"{name} {problem} {listing(cells[is_wrong], 10)}")
        choice = Choice(source, distinct(items), "You asked for these items.")
    else:
        view = View(database, accounts, second_chances=True)
        rows = doubtful_items(view.requester, source, whole_number(doubtful, "doubtful", 1))
        if not len(rows):
            raise InputError(f"no label is in doubt that {name} could still be asked about")
        choice = Choice(
            source, view.numbers[rows], "You asked for the labels that are likeliest to be wrong."
        )
    if (cost := len(choice.items) * accounts.item_nanos(source)) > accounts.nanos_left:
        needed, left = (format_dollars(from_nanos(max(nanos, 0))) for nanos in (cost, accounts.nanos_left))
        raise InputError(
            f"that costs {needed}, and {left} is left. Ask about fewer items, or `extend --money`"
        )
    return _open(database, accounts, choice, "asked")


def insert_batch(
    database: Database,
    number: int,
    source: StoredSource,
    answers_per_item: int,
    kind: str,
    reason: str,
    items: Iterable[int],
) -> None:
    terms = [source.name, source.price_nanos, source.fee_nanos, answers_per_item]
    row = [number, *terms, kind, reason, kind == "earlier"]
    database.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    database.executemany("INSERT INTO postings VALUES (?, ?)", ((number, item) for item in items))


def covered_postings(accounts: Accounts, number: int) -> pd.DataFrame:
    """Those that the batch awaits, as far as the money covers them. Late answers can use up a reserve."""
    postings, batches = accounts.postings, accounts.batches.loc[number:]
    awaited = postings[(postings["batch"] == number) & (postings["awaited"] > 0)]
    available = accounts.nanos_left + int(batches["awaited"] @ batches["answer_nanos"])
    return awaited[awaited["awaited"].cumsum() * batches["answer_nanos"][number] <= max(available, 0)]


def load_batch(database: Database, accounts: Accounts, number: int, is_new: bool) -> Batch:
    batch, covered = accounts.batches.loc[number], covered_postings(accounts, number)
    n_awaited = np.count_nonzero(accounts.postings["awaited"][accounts.postings["batch"] == number])
    before = accounts.heard["item"][accounts.heard["batch"] != number]
    return Batch(
        number,
        accounts.sources[batch["source"]].name,
        from_nanos(int(batch["price_nanos"])),
        batch["reason"],
        load_cells(database, covered["item"]),
        int(batch["answers_per_item"]),
        from_nanos(int(covered["awaited"].sum() * batch["answer_nanos"])),
        is_new,
        int(covered["item"].isin(before).sum()),
        int(n_awaited) - len(covered),
    )


def _open(database: Database, accounts: Accounts, choice: Choice, kind: str) -> int:
    number, source = len(accounts.posted_batches) + 1, accounts.sources[choice.source]
    per_item = accounts.answers_per_item(choice.source)
    insert_batch(database, number, source, per_item, kind, choice.reason, choice.items.tolist())
    return number


def _with_gold_checks(accounts: Accounts, choice: Choice) -> Choice:
    """Adds the gold items that were posted least often. A model is not asked twice about one."""
    setup, source, gold = accounts.setup, accounts.sources[choice.source], accounts.gold.index
    if not setup.gold_share or source.trusted:
        return choice
    gold = gold[~gold.isin(choice.items)]
    if source.max_answers == 1:
        gold = gold[accounts.count(accounts.postings)[choice.source, gold] == 0]
    times_posted = accounts.postings["item"].value_counts().reindex(gold, fill_value=0)
    order = np.lexsort([stream(setup.seed, "gold order").random(len(gold)), times_posted])
    checks = gold[order[: round(setup.gold_share * len(choice.items))]].to_numpy()
    affordable = accounts.nanos_left // max(accounts.item_nanos(choice.source), 1)
    items: Rows = np.append(choice.items[: max(affordable - len(checks), 1)], checks)[: max(affordable, 1)]
    # Workers must not be able to tell them by their place.
    stream(setup.seed, "gold places", len(accounts.posted_batches) + 1).shuffle(items)
    return choice._replace(items=items)
