"""Simulated crowds, models, experts and broken sources, whose mistakes follow the items."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from alp_gym.buyer.ledger import UNKNOWN_WORKER, Answers, Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Source
from alp_gym.items import Floats, Rows
from alp_gym.support.metrics import as_probabilities
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.base import Crowd, Pool
from alp_gym.world.crowds.profiles import Profile
from alp_gym.world.crowds.reference import Reference

FROM_FEATURES = 0.5
"""How much of an item's hardness, and of the models' blind spots, a classifier could learn."""
DECOY_CHANCE = {"model": 0.85, "crowd": 0.5, "expert": 0.5}
FAVOURITE_CHANCE_PER_LEAN = 0.25


class Turn(NamedTuple):
    """One source's first, second or later answer for every item."""

    strains: Floats
    """The answer is wrong where this passes the source's limit."""
    mistakes: Rows
    workers: Rows


class SimulatedCrowd(Crowd):
    def __init__(self, sources: Sequence[tuple[Source, Profile]], pool: Pool, seed: int) -> None:
        self.sources, self.profiles = zip(*sources, strict=True)
        self.truth, self._n_classes, self._seed = pool.task.labels, pool.task.n_classes, seed
        reference, rng = Reference(pool.task, seed), stream(seed, "items' traits")
        scores = as_probabilities(reference.scores())
        is_truth = np.eye(self._n_classes, dtype=bool)[self.truth]
        self._hardness = _partly(-scores[is_truth], rng)
        self._blind_spots = _partly(reference.arbitrary_scores(), rng)
        self._decoys = np.where(is_truth, -1, (scores + 0.01) * rng.exponential(size=scores.shape)).argmax(
            axis=1
        )
        self._turns: dict[tuple[int, int], Turn] = {}

    def answer(self, request: Request, requester: Requester) -> Answers:
        source, items = request
        limit, turns = self._limit(source, requester.share_spent), requester.asked()[source, items]
        labels, workers = np.empty((2, len(items)), np.int64)
        for number in np.unique(turns).tolist():
            turn, own = self._turn(source, number), items[turns == number]
            labels[turns == number] = np.where(turn.strains[own] > limit, turn.mistakes[own], self.truth[own])
            workers[turns == number] = turn.workers[own]
        return Answers(items, labels, workers)

    def quality(self, share_spent: float) -> Floats:
        limits = (self._limit(source, share_spent) for source in range(len(self.sources)))
        return np.array(
            [np.searchsorted(*pair, side="right") for pair in zip(self._ranked, limits, strict=True)]
        ) / len(self.truth)

    @cached_property
    def _ranked(self) -> list[Floats]:
        return [np.sort(self._turn(source, 0).strains) for source in range(len(self.sources))]

    def _limit(self, source: int, share_spent: float) -> float:
        """The strain below which the source's share of right answers is its accuracy, if any gives that."""
        accuracy = self.profiles[source].accuracy.quality(share_spent)[0]
        if accuracy in (0, 1):
            return 1e9 if accuracy else -1e9
        return float(np.clip(self._ranked[source][int(accuracy * len(self.truth))], -1e9, 1e9))

    def _turn(self, source: int, number: int) -> Turn:
        number *= self.profiles[source].kind != "model"
        if (source, number) not in self._turns:
            self._turns[source, number] = self._draw_turn(source, number)
        return self._turns[source, number]

    def _draw_turn(self, source: int, number: int) -> Turn:
        profile, truth, n_classes = self.profiles[source], self.truth.astype(np.int64), self._n_classes
        rng, staff = stream(self._seed, "answers", source, number), stream(self._seed, "workers", source)
        # A few workers do most of the work, and nobody answers an item twice while a colleague is left.
        first = (profile.workers * staff.random(len(truth)) ** 2).astype(np.int64)
        workers = (first + number) % profile.workers
        strains = (
            np.sqrt(profile.hard) * self._hardness
            + np.sqrt(profile.shared) * self._blind_spots
            + np.sqrt(1 - profile.hard - profile.shared) * rng.standard_normal(len(truth))
            + profile.lean * (truth != profile.favourite)
            + profile.worker_spread * staff.standard_normal(profile.workers)[workers]
        )
        mistakes = (
            truth + (1 if profile.kind == "inverted" else rng.integers(1, n_classes, len(truth)))
        ) % n_classes
        mistakes = np.where(
            rng.random(len(truth)) < DECOY_CHANCE.get(profile.kind, 0), self._decoys, mistakes
        )
        to_favourite = (rng.random(len(truth)) < FAVOURITE_CHANCE_PER_LEAN * profile.lean) & (
            truth != profile.favourite
        )
        mistakes[to_favourite] = profile.favourite

        # A spammer never looks: half of them click at random, and half always on one class.
        is_spam = (staff.random(profile.workers) < profile.spammers)[workers] | (profile.kind == "constant")
        always = (staff.random(profile.workers) < 0.5)[workers] | (profile.kind == "constant")
        spam = np.where(always, profile.favourite, rng.integers(n_classes, size=len(truth)))
        return Turn(
            np.where(is_spam, np.where(spam == truth, -np.inf, np.inf), strains),
            np.where(is_spam, spam, mistakes),
            workers if profile.workers > 1 else np.full(len(truth), UNKNOWN_WORKER),
        )


def _partly(values: Floats, rng: np.random.Generator) -> Floats:
    """Standard normal numbers that follow `values` in part."""
    ranks = np.argsort(np.lexsort([rng.random(len(values)), values.round(9)]))
    following = ndtri((ranks + 0.5) / len(values))
    return np.asarray(
        np.sqrt(FROM_FEATURES) * following + np.sqrt(1 - FROM_FEATURES) * rng.standard_normal(len(values))
    )
