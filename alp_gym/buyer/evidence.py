"""What can be counted about each source, before any estimate."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from alp_gym.buyer.fusion.base import count_votes
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Rows
from alp_gym.support.metrics import likeliest_class
from alp_gym.support.money import NANOS_PER_DOLLAR


class Agreement(NamedTuple):
    compared: Floats
    """How many answers could be."""
    share: Floats
    """Of those, the share that agree. It is 0 where there are none."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """An entry per source."""

    said: Any
    """Sources × classes: how many answers."""
    spent: Floats
    with_trusted: Agreement
    with_others: Agreement
    """With the other answers for the same item, the source's own included."""
    with_model: Agreement
    """With a model that did not see the item's answers."""

    @classmethod
    def of(cls, requester: Requester) -> Evidence:
        return requester.remember("evidence", lambda: cls._count(requester))

    @classmethod
    def _count(cls, requester: Requester) -> Evidence:
        ledger, reading, n_sources = requester.ledger, requester.reading(), requester.n_levels
        all_positions, bought = ledger.positions[ledger.items], slice(ledger.n_gold, None)
        positions, sources, labels = all_positions[bought], ledger.sources[bought], ledger.labels[bought]

        def agreement(of: Rows, compared: Any, agreeing: Any) -> Agreement:
            count = np.bincount(of, compared, n_sources).astype(np.float64)
            return Agreement(count, np.bincount(of, compared * agreeing, n_sources) / np.maximum(count, 1))

        votes = count_votes(all_positions, ledger.labels, requester.n_labels, requester.n_classes)
        others = np.bincount(all_positions)[positions] - 1
        panel = reading.panel
        return cls(
            count_votes(sources, labels, n_sources, requester.n_classes),
            ledger.spent_by_source(n_sources) / NANOS_PER_DOLLAR,
            agreement(
                panel.sources,
                panel.is_settled[panel.positions],
                reading.probabilities[panel.positions, panel.labels],
            ),
            agreement(sources, others > 0, (votes[positions, labels] - 1) / np.maximum(others, 1)),
            agreement(sources, np.ones(len(labels)), likeliest_class(reading.judged)[positions] == labels),
        )
