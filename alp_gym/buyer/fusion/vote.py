"""The majority vote."""

import numpy as np
from numpy.typing import ArrayLike

from alp_gym.buyer.fusion.base import Fused, Fusion, vote_shares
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
        return Fused(majority_vote(self.probabilities(ledger), self._tie_breaks[ledger.rows]))

    def probabilities(self, ledger: Ledger) -> Floats:
        return vote_shares(ledger, self._terms)[1]
