"""The majority vote."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alp_gym.buyer.fusion.base import Fused, Fusion, count_votes, is_trusted
from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Labels


def majority_vote(votes: ArrayLike, tie_breaks: ArrayLike) -> Labels:
    """Each item's label, from its votes for each class.

    `tie_breaks` holds one uniform number in [0, 1) per item. It settles a tie fairly, and so also
    decides an item with no vote.
    """
    counts = np.asarray(votes)
    leaders_so_far = np.cumsum(counts == counts.max(axis=1, keepdims=True, initial=0), axis=1)
    n_leaders = leaders_so_far[:, -1]
    chosen = n_leaders - (np.asarray(tie_breaks) * n_leaders).astype(np.int64)
    return np.argmax(leaders_so_far == chosen[:, None], axis=1).astype(np.uint8)


class MajorityVote(Fusion):
    """Gold labels and trusted answers override the others."""

    def __init__(self, terms: Terms, tie_breaks: Floats) -> None:
        self._terms, self._tie_breaks = terms, tie_breaks

    def fuse(self, ledger: Ledger) -> Fused:
        if len(ledger) == len(ledger.rows):
            return Fused(ledger.labels.astype(np.uint8))
        return Fused(majority_vote(self._votes(ledger), self._tie_breaks[ledger.rows]))

    def probabilities(self, ledger: Ledger) -> Floats:
        votes = self._votes(ledger)
        return votes / votes.sum(axis=1, keepdims=True)

    def _votes(self, ledger: Ledger) -> NDArray[np.int64]:
        positions, trusted = ledger.positions[ledger.items], is_trusted(ledger, self._terms)
        shape = len(ledger.rows), self._terms.n_classes
        votes = count_votes(positions, ledger.labels, *shape)
        if trusted.any():
            overriding = count_votes(positions[trusted], ledger.labels[trusted], *shape)
            return np.where(overriding.any(axis=1, keepdims=True), overriding, votes)
        return votes
