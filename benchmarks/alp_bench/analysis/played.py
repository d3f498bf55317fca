"""A run as its store holds it: who played what, and the records."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from alp_bench.storage.records import Record, grid
from alp_bench.storage.store import Store
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import from_micros
from alp_gym.support.seeding import stream
from alp_gym.world.markets import Market, make_market


@dataclass(frozen=True, eq=False)
class PlayedSetting:
    dataset: str
    market: str
    first_seed: int
    published_saving: float | None
    terms: Terms
    markets: list[Market]
    """One for each repetition, or one for all."""
    records: dict[str, list[dict[int, Record]]]
    """By entry, then by player of that entry, then by repetition."""

    @classmethod
    def read(cls, described: dict[str, Any], entries: dict[str, list[str]], store: Store) -> PlayedSetting:
        stored = described["terms"]
        prices, budget = map(from_micros, stored["payment_micros"]), from_micros(stored["budget_micros"])
        terms = Terms.of_payments(prices, budget, stored["batch_size"], stored["labels_per_item"])
        first_seed = described["first_seed"]

        def by_repetition(agent: str) -> dict[int, Record]:
            return {seed - first_seed: each for seed, each in store.records(described["key"], agent).items()}

        return cls(
            described["dataset"],
            described["market"],
            first_seed,
            described["published_saving"],
            terms,
            [make_market(phases, terms.payments, stream(0, "market")) for phases in described["markets"]],
            {name: [by_repetition(key) for key in keys] for name, keys in entries.items()},
        )

    def __str__(self) -> str:
        return f"{self.dataset}, {self.market}"

    def market_in(self, repetition: int) -> Market:
        return self.markets[repetition % len(self.markets)]

    def curves(self, entry: str, repetitions: list[int]) -> Floats:
        """Players × repetitions × grid, in millionths. Being whole numbers, their sums are exact."""
        return np.array(
            [[player[r].curve for r in repetitions] for player in self.records[entry]], np.float64
        )

    def quality_at(self, repetition: int, shares: Floats) -> Floats:
        """Shares × levels, as the market is at the last grid point up to each share."""
        table = self._qualities[repetition % len(self.markets)]
        return table[(shares * (len(table) - 1) + 1e-9).astype(np.intp)]

    @cached_property
    def _qualities(self) -> Floats:
        shares = grid(self.terms) / self.terms.budget_nanos
        return np.array([[market.quality(share) for share in shares] for market in self.markets])
