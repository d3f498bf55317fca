"""The paper's crowd: nameless workers, whose quality a market sets by the payment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alp_gym.buyer.ledger import Answers, Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows, Task
from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.base import Crowd, Pool
from alp_gym.world.crowds.reference import Reference
from alp_gym.world.markets import Market, is_drawn, make_market

TILTED_KINDS = ("favour-negative", "favour-positive", "features")
ERROR_KINDS = ("random", *TILTED_KINDS, "one-sided", "constant")
CLASS_ODDS_RATIO = 4.0
FEATURE_TILT = 8.0


def _error_kinds(errors: str | Sequence[str], n_levels: int) -> tuple[str, ...]:
    kinds = list(errors) if isinstance(errors, list | tuple) else [errors] * n_levels
    if len(kinds) != n_levels:
        raise InputError(f"errors needs one kind, or one for each of {n_levels} payments, not {errors!r}")
    return tuple(one_of(kind, "kind of errors", ERROR_KINDS) for kind in kinds)


class MarketSupply:
    """Hires a `MarketCrowd` for each episode, from the keywords `market` and `errors`."""

    def __init__(self, terms: Terms, market: Any, errors: str | Sequence[str]) -> None:
        self.terms, self.error_kinds = terms, _error_kinds(errors, len(terms.sources))
        # Any market but a drawn one is made once, since its file may change.
        self._market = (
            market if is_drawn(market) else make_market(market, terms.payments, stream(0, "market"))
        )

    def in_market(self, market: Any) -> MarketSupply:
        return self if market is None else MarketSupply(self.terms, market, self.error_kinds)

    def __call__(self, pool: Pool, seed: int) -> MarketCrowd:
        market = make_market(self._market, self.terms.payments, stream(seed, "market"))
        return MarketCrowd(self.terms, market, self.error_kinds, pool, seed)


class MarketCrowd(Crowd):
    """Each answer has one uniform number, and is wrong when that number exceeds the quality.

    The number follows from the item and from how often it was asked about before, at whatever payment.
    The tilted kinds of error deal the high numbers to some items more than to others, so their share of
    right answers over the pool is still the quality.
    """

    def __init__(self, terms: Terms, market: Market, kinds: Sequence[str], pool: Pool, seed: int) -> None:
        self.sources, self.market, self.truth = terms.sources, market, pool.task.labels
        self._kinds, self._seed, self._n_classes = kinds, seed, pool.task.n_classes
        self._shape = len(self.truth), terms.labels_per_item
        self._log_odds = {
            kind: _error_log_odds(kind, pool.task, seed) for kind in set(kinds) & set(TILTED_KINDS)
        }
        self._draws: dict[tuple[str, int], tuple[Floats, Rows]] = {}

    def quality(self, share_spent: float) -> Floats:
        quality, first_class = self.market.quality(share_spent), np.mean(self.truth == 0)
        by_kind = {
            "constant": 0 * quality + first_class,
            "one-sided": first_class + (1 - first_class) * quality,
        }
        return np.array([by_kind.get(kind, quality)[level] for level, kind in enumerate(self._kinds)])

    def answer(self, request: Request, requester: Requester) -> Answers:
        level, items = request
        kind, quality = self._kinds[level], self.market.quality(requester.share_spent)[level]
        if requester.terms.whole_batches:
            labels = self._labels(kind, quality, items, 0)
        else:
            turns = requester.asked()[:, items].sum(axis=0)
            labels = np.empty((len(items), self._shape[1]), np.int64)
            for turn in np.unique(turns).tolist():
                labels[turns == turn] = self._labels(kind, quality, items[turns == turn], turn)
        return Answers(np.repeat(items, self._shape[1]), labels.ravel())

    def _labels(self, kind: str, quality: float, items: Rows, turn: int) -> Rows:
        """Items × workers."""
        if (kind, turn) not in self._draws:
            self._draws[kind, turn] = self._draw(kind, turn)
        numbers, mistakes = self._draws[kind, turn]
        return np.where(numbers[items] > quality, mistakes[items], self.truth[items, None])

    def _draw(self, kind: str, turn: int) -> tuple[Floats, Rows]:
        """Each answer's number, and what it says if it is wrong."""
        rng = stream(self._seed, "noise", *[turn] * (turn > 0))
        numbers = rng.random(self._shape)
        if kind in ("one-sided", "constant"):
            return numbers + 2 * (kind == "constant"), np.zeros(self._shape, np.int64)
        mistakes = (self.truth[:, None] + rng.integers(1, self._n_classes, self._shape)) % self._n_classes
        return numbers if kind == "random" else _tilted(numbers, self._log_odds[kind]), mistakes


def _error_log_odds(kind: str, pool: Task, seed: int) -> Floats:
    if kind != "features":
        favoured = 0 if kind == "favour-negative" else pool.n_classes - 1
        return np.log(CLASS_ODDS_RATIO) * (pool.labels != favoured)
    scores = Reference(pool, seed).scores()
    if scores.ndim == 1:
        return FEATURE_TILT * np.abs(scores - pool.labels)
    return FEATURE_TILT * (1 - scores[np.arange(len(scores)), pool.labels])


def _tilted(numbers: Floats, log_odds: Floats) -> Floats:
    tilted = (np.log(numbers / (1 - numbers)) + log_odds[:, None]).ravel()
    return ((np.argsort(np.argsort(tilted)) + 0.5) / len(tilted)).reshape(numbers.shape)
