"""The requester that the stored answers make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from alp_agents.campaign.buying.offers import is_market, open_items, smallest_batch
from alp_agents.campaign.buying.schedule import SMALLEST_BATCH
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.pool import load_pool
from alp_gym.buyer.ledger import UNKNOWN_WORKER, Answers
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms

FRESH_ITEMS = 10_000
"""The agent chooses among about this many items that were never posted, so a larger pool costs no time."""


@dataclass(frozen=True)
class _Terms(Terms):
    def item_nanos(self, source: int) -> int:
        return self.sources[source].cost_nanos * min(self.labels_per_item, self.sources[source].max_answers)


class _Requester(Requester):
    def affordable(self) -> NDArray[np.bool_]:
        """The environment's market withholds nothing, and a campaign's may."""
        has_items = [self.open_to(source)[self.is_unlabeled()].any() for source in range(self.n_levels)]
        return super().affordable() & has_items


class View:
    """`requester` sees neither the money that is reserved, nor the far end of a large pool.

    `numbers` has the item of each of its rows, and `rows` each item's row or -1. `fusion` is an agent's own.
    """

    def __init__(
        self, database: Database, accounts: Accounts, fusion: str = "alp", second_chances: bool = False
    ) -> None:
        setup, whole = accounts.setup, is_market(accounts) and fusion == "majority"
        self.accounts = accounts
        terms = _Terms(
            accounts.sources,
            max(accounts.spent_nanos + accounts.nanos_left, 1),
            smallest_batch(accounts) if whole else SMALLEST_BATCH,
            setup.labels_per_item,
            len(setup.classes),
            whole,
        )
        self.numbers, items = load_pool(database, self._reach(terms))
        self.rows = np.full(accounts.n_items, -1)
        self.rows[self.numbers] = np.arange(len(self.numbers))
        gold = accounts.gold.set_axis(self.rows[accounts.gold.index]).sort_index()
        is_open = open_items(accounts, second_chances=second_chances)[:, self.numbers]
        self.requester: Requester = _Requester(
            items,
            terms,
            setup.make_learner(items),
            gold=Answers(gold.index.to_numpy(), gold.to_numpy()),
            offers=is_open * np.uint8(255),
            fusion=fusion,
            seed=setup.seed,
        )
        self.record(self.requester, len(accounts.heard))

    def record(self, requester: Requester, count: int) -> None:
        """The first `count` answers, with a purchase for each batch."""
        heard, batches = self.accounts.heard, self.accounts.batches
        numbers, labels = heard["batch"].to_numpy()[:count], heard["label"].to_numpy()
        rows = self.rows[heard["item"]]
        for batch in batches[batches["returned"] > 0].itertuples():
            own = slice(*np.searchsorted(numbers, [batch.Index, batch.Index + 1]))
            # To an agent, money spent is time passed. Earlier answers have no order, so they cost nothing.
            cost_nanos = batch.cost_nanos * (batch.Index > 0)
            requester.record(batch.source, Answers(rows[own], labels[own], self.workers[own]), cost_nanos)
            if own.stop == count < len(heard):
                break

    @cached_property
    def workers(self) -> NDArray[np.int64]:
        """For each answer that is heard, its worker's number."""
        keys = self.accounts.worker_keys[self.accounts.heard.index]
        return np.where(keys == "", UNKNOWN_WORKER, pd.factorize(keys)[0])

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """For each row, how many of the campaign's items it stands for."""
        unlabeled = self.requester.is_unlabeled()
        return np.where(unlabeled, (~self.accounts.is_labeled).sum() / max(int(unlabeled.sum()), 1), 1.0)

    def _reach(self, terms: Terms) -> int:
        accounts = self.accounts
        touched = int(np.count_nonzero(accounts.among(accounts.postings["item"]) | accounts.is_labeled))
        if not terms.whole_batches:
            return max(touched + FRESH_ITEMS, 3 * touched // 2)
        # As in the environment, the pool ends where the cheapest payment would use up the budget.
        cheapest = min(
            terms.batch_nanos(level) for level, source in enumerate(accounts.sources) if source.offered
        )
        free = len(accounts.gold) + int(accounts.batches["items"].loc[:0].sum())
        in_budget = accounts.setup.budget_nanos // cheapest * terms.batch_size
        return max(free + in_budget, touched + terms.batch_size)
