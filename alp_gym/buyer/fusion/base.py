"""What every fusion is: a function from the ledger to what the model learns from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Labels, Rows


@dataclass(frozen=True, eq=False)
class Fused:
    """An entry for each of the ledger's `rows`."""

    labels: Labels
    soft_labels: Floats | None = None
    """Rows × classes. The model learns from these where there are any, and otherwise from `labels`."""
    weights: Floats | None = None


class Fusion(ABC):
    @abstractmethod
    def fuse(self, ledger: Ledger) -> Fused: ...

    @abstractmethod
    def probabilities(self, ledger: Ledger) -> Floats:
        """Rows × classes: how likely this fusion finds each class."""


def is_trusted(ledger: Ledger, terms: Terms) -> NDArray[np.bool_]:
    """For each answer, whether it is gold or from a trusted source."""
    return np.array([*(source.trusted for source in terms.sources), True])[ledger.sources]


def count_votes(
    groups: NDArray[np.int64], labels: NDArray[np.int64], n_groups: int, n_classes: int
) -> NDArray[np.int64]:
    """Groups × classes."""
    return np.bincount(groups * n_classes + labels, minlength=n_groups * n_classes).reshape(-1, n_classes)


def vote_shares(ledger: Ledger, terms: Terms, answers: Rows | slice = slice(None)) -> tuple[Rows, Floats]:
    """The positions that these answers are for, and each one's votes. Trusted answers override the others."""
    positions, labels = ledger.positions[ledger.items[answers]], ledger.labels[answers]
    trusted, shape = is_trusted(ledger, terms)[answers], (len(ledger.rows), terms.n_classes)
    votes = count_votes(positions, labels, *shape)
    if trusted.any():
        overriding = count_votes(positions[trusted], labels[trusted], *shape)
        votes = np.where(overriding.any(axis=1, keepdims=True), overriding, votes)
    totals = np.einsum("ic->i", votes)
    answered = np.flatnonzero(totals)
    return answered, votes[answered] / totals[answered, None]
