"""What is kept of an episode: its purchases, and holdout AUC on a grid of spends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import from_nanos

AUC_UNITS = 1_000_000
GRID_STEPS = (50, 1000)

Totals = NDArray[np.int64]
"""A running total: one entry from before the first purchase, and one after each."""


class Offers(NamedTuple):
    """The sources of one episode."""

    names: list[str]
    prices: list[float]
    qualities: Floats
    """Their true shares of right answers, at evenly spaced spends from nothing to the budget."""

    @classmethod
    def of(cls, terms: Terms, quality: Callable[[float], Floats], shares: Floats) -> Offers:
        qualities = np.array([quality(share) for share in shares.tolist()])
        return cls([source.name for source in terms.sources], list(terms.payments), qualities)

    def quality_at(self, shares: Floats) -> Floats:
        """Shares × sources, as they were at the last of those spends up to each share of the budget."""
        return self.qualities[(shares * (len(self.qualities) - 1) + 1e-9).astype(np.intp)]


@dataclass(frozen=True, eq=False)
class StoredEpisode:
    levels: NDArray[np.uint8]
    """Each purchase's payment level or source."""
    curve: NDArray[np.int32]
    """AUC in millionths, at each spend of the grid, of the last model that cost no more than that."""
    seconds_deciding: float
    totals: dict[str, Totals]
    """`spent` in nanos and `labels`. Where items are open to choice, also `answers`."""
    offers: Offers | None = None
    """None where they are the setting's payment levels."""
    right_labels: NDArray[np.int64] | None = None
    """At each spend of the grid, where labels can change."""

    @classmethod
    def of_batches(
        cls, terms: Terms, levels: ArrayLike, curve: NDArray[np.int32], seconds: float
    ) -> StoredEpisode:
        """Where every purchase is one batch of new items, the totals follow from the levels."""
        levels = np.asarray(levels, np.uint8)
        costs = np.array([terms.batch_nanos(level) for level in range(len(terms.sources))])
        labels = terms.batch_size * np.arange(len(levels) + 1)
        return cls(levels, curve, seconds, {"spent": running_total(costs[levels]), "labels": labels})

    @property
    def spent(self) -> Totals:
        return self.totals["spent"]

    def purchases_by(self, spends: ArrayLike) -> NDArray[np.intp]:
        """How many purchases each of these spends, in nanos, had paid for."""
        return np.searchsorted(self.spent, spends, side="right") - 1

    def plays_like(self, other: StoredEpisode) -> bool:
        parts = ("levels", "spent", "curve")
        return all(np.array_equal(getattr(self, part), getattr(other, part)) for part in parts)


def running_total(steps: ArrayLike) -> Totals:
    return np.append(0, np.cumsum(steps, dtype=np.int64))


def in_units(aucs: ArrayLike) -> NDArray[np.int32]:
    return np.rint(np.multiply(aucs, AUC_UNITS)).astype(np.int32)


def grid(terms: Terms) -> Totals:
    """Spends from nothing to the budget: $1 apart, unless that gives too few or too many."""
    steps = int(np.clip(round(from_nanos(terms.budget_nanos)), *GRID_STEPS))
    return np.array([step * terms.budget_nanos // steps for step in range(steps + 1)])
