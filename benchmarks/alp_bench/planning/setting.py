"""A setting: one data set in one market, or with one set of sources."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from alp_bench.storage.episodes import Offers, StoredEpisode, grid
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import NANOS_PER_MICRO, from_micros
from alp_gym.support.seeding import stream
from alp_gym.world.markets import Market, make_market

if TYPE_CHECKING:
    from alp_gym.base_env import LabelEnv

NAMES = ("dataset", "market", "key", "first_seed", "published_saving")


@dataclass(frozen=True, eq=False)
class Setting:
    dataset: str
    market: str
    key: str
    first_seed: int
    published_saving: float | None
    terms: Terms
    phases: list[Any]
    """The market of each repetition, or one for all. In `LabelSources-v0` the episodes hold their own."""
    is_drawn: bool = False
    env: LabelEnv | None = None
    """It holds the data and the market themselves, whose files may change. A stored setting has none."""

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Setting:
        given = stored["terms"]
        if "payment_micros" in given:
            prices, budget = map(from_micros, given["payment_micros"]), from_micros(given["budget_micros"])
            terms = Terms.of_payments(prices, budget, given["batch_size"], given["labels_per_item"])
        else:
            terms = Terms((), given["budget_nanos"], whole_batches=False)
        return cls(**{name: stored[name] for name in NAMES}, terms=terms, phases=stored["markets"])

    def description(self) -> dict[str, Any]:
        terms: dict[str, Any] = {"budget_nanos": self.terms.budget_nanos}
        if self.terms.whole_batches:
            terms = {
                "payment_micros": [source.price_nanos // NANOS_PER_MICRO for source in self.terms.sources],
                "budget_micros": self.terms.budget_nanos // NANOS_PER_MICRO,
                "batch_size": self.terms.batch_size,
                "labels_per_item": self.terms.labels_per_item,
            }
        return {name: getattr(self, name) for name in NAMES} | {"terms": terms, "markets": self.phases}

    def __str__(self) -> str:
        return f"{self.dataset}, {self.market}"

    def make_env(self) -> Any:
        return copy.copy(self.env)

    def market_in(self, repetition: int) -> Market:
        return self._markets[repetition % len(self.phases)]

    def jumps(self, repetition: int) -> list[float]:
        """The shares of the budget at which the market is known to change at once."""
        return [jump for jump in self.market_in(repetition).jumps() if jump < 1] if self.phases else []

    def offers(self, repetition: int, episode: StoredEpisode) -> Offers:
        return episode.offers or self._offers[repetition % len(self.phases)]

    @cached_property
    def _markets(self) -> list[Market]:
        return [market_for(phases, self.terms) for phases in self.phases]

    @cached_property
    def _offers(self) -> list[Offers]:
        return [Offers.of(self.terms, market.quality, grid_shares(self.terms)) for market in self._markets]


def market_for(spec: Any, terms: Terms, seed: int = 0) -> Market:
    return make_market(spec, terms.payments, stream(seed, "market"))


def grid_shares(terms: Terms) -> Floats:
    return np.asarray(grid(terms) / terms.budget_nanos)


def plain_phases(market: Market, shares: Floats) -> Any:
    """A user's function is sampled, so that a report can be rebuilt without it."""
    if not callable(spec := market.spec()):
        return spec
    return [{"from": at, "quality": market.quality(at).tolist(), "drift": True} for at in shares.tolist()]
