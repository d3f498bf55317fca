"""What was posted and what came back. Money and the requester follow from those, and are never stored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import count_items, load_pool
from alp_agents.campaign.storage.settings import Settings
from alp_gym.buyer.ledger import Answers
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms
from alp_gym.items import Rows
from alp_gym.support.money import NANOS_PER_MICRO, format_dollars, from_micros


class CampaignRequester(Requester):
    """A price at which labels were bought earlier is a level too, though it may not be on offer."""

    offered: NDArray[np.bool_]
    item_numbers: Rows
    """For each row of the pool."""

    def affordable(self) -> NDArray[np.bool_]:
        return super().affordable() & self.offered


@dataclass(frozen=True)
class Money:
    """In dollars, fees included. What was bought before the campaign is outside its budget."""

    budget: float
    spent: float
    reserved: float
    left: float
    spent_earlier: float

    def __str__(self) -> str:
        spent, reserved, left, budget = map(
            format_dollars, (self.spent, self.reserved, abs(self.left), self.budget)
        )
        return f"{spent} spent, {reserved} reserved, {left} {'over' if self.left < 0 else 'left of'} {budget}"


class Ledger:
    """`postings` has a row per item per batch, and `batches` sums them up.

    Labels bought before the campaign lie in batches with numbers below 1.
    """

    def __init__(self, database: Database) -> None:
        self.settings = Settings.load(database)
        self.n_items = count_items(database)
        self.gold = _table(database, "SELECT item, label FROM gold").set_index("item")["label"]
        self.postings = _table(
            database,
            f"""SELECT batch, item, coalesce(returned, 0) AS returned, coalesce(usable, 0) AS usable,
                coalesce(positives, 0) AS positives, payment_micros,
                (NOT cancelled) * max(0, {self.settings.labels_per_item:d} - coalesce(returned, 0)) AS awaited
            FROM postings JOIN batches USING (batch) LEFT JOIN (
                SELECT batch, item, count(*) AS returned, count(label) AS usable, sum(label) AS positives
                FROM charged_answers GROUP BY batch, item
            ) USING (batch, item) ORDER BY postings.rowid""",
        )
        batches = _table(database, "SELECT batch, payment_micros, answer_micros, cancelled FROM batches")
        sums = (
            self.postings.assign(items=1).groupby("batch")[["items", "returned", "usable", "awaited"]].sum()
        )
        self.batches = batches.set_index("batch").join(sums)
        self.batches["cost_micros"] = self.batches["returned"] * self.batches["answer_micros"]

        self.posted_batches = self.batches.loc[1:]
        self.open_batches: list[int] = self.batches.index[self.batches["awaited"] > 0].tolist()
        self.spent_micros = int(self.posted_batches["cost_micros"].sum())
        self.earlier_micros = int(self.batches["cost_micros"].sum()) - self.spent_micros
        self.reserved_micros = int(self.batches["awaited"] @ self.batches["answer_micros"])
        self.micros_left = self.settings.budget_micros - self.spent_micros - self.reserved_micros

    @property
    def money(self) -> Money:
        amounts = (self.spent_micros, self.reserved_micros, self.micros_left, self.earlier_micros)
        return Money(from_micros(self.settings.budget_micros), *map(from_micros, amounts))

    @property
    def waiting(self) -> str:
        awaited = self.batches["awaited"][self.open_batches].items()
        return " ".join(
            f"Batch {batch} awaits {count:,} answer{'s' * (count > 1)}." for batch, count in awaited
        )

    @property
    def rounds(self) -> int:
        return len(self._round_sizes)

    @property
    def last_size(self) -> int:
        return int(self._round_sizes.iloc[-1]) if self.rounds else 0

    @property
    def _round_sizes(self) -> pd.Series:
        """A batch that was cancelled before any answer came is no round."""
        return self.posted_batches["items"][
            self.posted_batches["returned"] + self.posted_batches["awaited"] > 0
        ]

    @cached_property
    def taken(self) -> Rows:
        """The items that cannot be posted now: gold, labeled or awaited."""
        return np.union1d(
            self.gold.index, self.postings["item"][self.postings["usable"] + self.postings["awaited"] > 0]
        )

    @property
    def items_left(self) -> int:
        return self.n_items - len(self.taken)

    @cached_property
    def labeled(self) -> pd.DataFrame:
        """The postings that give a label. Of several for one item, the dearest."""
        usable = self.postings[self.postings["usable"] > 0]
        dearest_first = usable.sort_values("payment_micros", ascending=False, kind="stable")
        is_second = dearest_first["item"].duplicated().sort_index()
        chosen = usable[~is_second | usable["item"].isin(self.gold.index)]
        return chosen

    @property
    def ending(self) -> str | None:
        """Why no batch can be opened, if that is so."""
        terms = self._terms
        if self.items_left < terms.batch_size:
            if self.items_left:
                return f"the {self.items_left} items left do not fill a batch of {terms.batch_size}"
            return "every item is labeled or posted"
        if self.micros_left < (needed := terms.batch_nanos(0) // NANOS_PER_MICRO):
            return f"the money left does not cover the cheapest batch, {format_dollars(from_micros(needed))}"
        return None

    def requester(self, database: Database) -> CampaignRequester:
        """Sees neither the money that is reserved nor the items that the budget cannot reach."""
        payments = sorted({*self.settings.payment_micros, *self.batches["payment_micros"].tolist()})
        terms = replace(self._terms, sources=replace(self.settings, payment_micros=payments).terms.sources)
        free_labels = len(self.gold) + int(self.batches["items"].loc[:0].sum())
        reach = max(free_labels + self._terms.items_in_budget, len(self.taken) + terms.batch_size)
        numbers, items = load_pool(database, reach)
        row_of_item = np.full(self.n_items, -1)
        row_of_item[numbers] = np.arange(len(numbers))

        gold = self.gold.set_axis(row_of_item[self.gold.index]).sort_index()
        requester = CampaignRequester(
            items,
            replace(terms, budget_nanos=max(terms.budget_nanos - NANOS_PER_MICRO * self.reserved_micros, 1)),
            self.settings.make_learner(items),
            gold=Answers(gold.index.to_numpy(), gold.to_numpy()),
            seed=self.settings.seed,
        )
        self._record(requester, database, row_of_item)
        requester.offered = np.isin(payments, self.settings.payment_micros)
        requester.item_numbers = numbers
        return requester

    def _record(self, requester: Requester, database: Database, row_of_item: Rows) -> None:
        """Each batch is one purchase, of the answers that stand for its labeled items."""
        answers = _table(database, "SELECT batch, item, label FROM charged_answers WHERE label IS NOT NULL")
        answers = self.labeled[["batch", "item"]].merge(answers)
        levels = {source.price_nanos: level for level, source in enumerate(requester.sources)}
        numbers, items, labels = answers.to_numpy().T
        for batch in self.batches[self.batches["returned"] > 0].itertuples():
            own = numbers == batch.Index
            # To an agent, money spent is time passed. Earlier labels have no order, so they cost nothing.
            cost_nanos = NANOS_PER_MICRO * batch.cost_micros * (batch.Index > 0)
            level = levels[NANOS_PER_MICRO * batch.payment_micros]
            requester.record(level, Answers(row_of_item[items[own]], labels[own]), cost_nanos)

    @property
    def _terms(self) -> Terms:
        """Where batches vary in size, the last may hold fewer items than the smallest otherwise does."""
        terms = self.settings.terms
        if self.settings.batch_size is None and 0 < self.items_left < terms.batch_size:
            return replace(terms, batch_size=self.items_left)
        return terms


def _table(database: Database, query: str) -> pd.DataFrame:
    cursor = database.execute(query)
    names = [name for name, *_ in cursor.description]
    return pd.DataFrame(np.array(cursor.fetchall(), np.int64).reshape(-1, len(names)), columns=names)
