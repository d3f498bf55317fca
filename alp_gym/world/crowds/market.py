"""The simulated workers: which items they get wrong, at whatever quality the market sets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from alp_gym.buyer.fusion.vote import majority_vote
from alp_gym.items import Floats, Labels, Rows, Task
from alp_gym.learners import make_learner
from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

ERROR_KINDS = ("random", "favour-negative", "favour-positive", "features")
CLASS_ODDS_RATIO = 4.0
REFERENCE_LABELS = 200
FEATURE_TILT = 8.0


def error_kinds(errors: str | Sequence[str], n_levels: int) -> tuple[str, ...]:
    kinds = list(errors) if isinstance(errors, list | tuple) else [errors] * n_levels
    if len(kinds) != n_levels:
        raise InputError(f"errors needs one kind, or one for each of {n_levels} payments, not {errors!r}")
    return tuple(one_of(kind, "kind of errors", ERROR_KINDS) for kind in kinds)


class Crowd:
    """Each answer has one uniform number, and is wrong when that number exceeds the quality.

    Kinds of error other than "random" deal the high numbers to some items more than to others, so
    the share of right answers over the pool is the quality under every kind.
    """

    def __init__(self, pool: Task, kinds: Sequence[str], labels_per_item: int, seed: int) -> None:
        self.truth = pool.labels
        self._kinds = kinds
        numbers = stream(seed, "noise").random((len(pool.labels), labels_per_item))
        self._numbers = {
            kind: numbers if kind == "random" else _tilted(numbers, _error_log_odds(kind, pool, seed))
            for kind in set(kinds)
        }
        self._tie_breaks = stream(seed, "ties").random(len(pool.labels))

    def answers(self, rows: Rows, level: int, quality: float) -> Labels:
        """Rows × workers."""
        return self.truth[rows, None] ^ (self._numbers[self._kinds[level]][rows] > quality)

    def labels(self, rows: Rows, level: int, quality: float) -> Labels:
        answers = self.answers(rows, level, quality)
        totals = np.full(len(rows), answers.shape[1])
        return majority_vote(answers.sum(axis=1), totals, self._tie_breaks[rows])


def _error_log_odds(kind: str, pool: Task, seed: int) -> Floats:
    if kind == "features":
        # Workers err where a model that has seen a few true labels errs.
        rows = stream(seed, "reference").permutation(len(pool.labels))[:REFERENCE_LABELS]
        reference = make_learner("auto", pool.items, seed)
        reference.fit(rows, pool.labels[rows])
        scores = reference.score(reference.prepare(pool.items))
        scores[rows] = reference.held_out_scores()
        return FEATURE_TILT * np.abs(scores - pool.labels)
    return np.log(CLASS_ODDS_RATIO) * (pool.labels == (kind == "favour-negative"))


def _tilted(numbers: Floats, log_odds: Floats) -> Floats:
    tilted = (np.log(numbers / (1 - numbers)) + log_odds[:, None]).ravel()
    return ((np.argsort(np.argsort(tilted)) + 0.5) / len(tilted)).reshape(numbers.shape)
