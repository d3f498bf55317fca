"""Selectors: rules that pick the items to ask a source about."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.items import Rows
from alp_gym.support.checks import whole_number

Selector = Callable[[Requester, int, int], Rows]
"""From a requester, a source and a count, to at most that many items that the source can answer."""


def as_request(requester: Requester, action: Any) -> Request | None:
    """What an action of the environment buys, or None where it is masked."""
    if isinstance(action, np.ndarray) and action.size == 1:
        action = action.item()
    level = whole_number(action, "action", 0, requester.n_levels - 1)
    if not requester.affordable()[level]:
        return None
    return Request(level, unlabeled_items(requester, level, requester.batch_size))


def unlabeled_items(requester: Requester, source: int, count: int) -> Rows:
    """The first items of the pool that have no label."""
    positions = requester.ledger.positions
    if requester.terms.whole_batches:
        return np.flatnonzero(positions[: requester.n_labels + count] < 0)[:count]
    return np.flatnonzero(requester.open_to(source) & (positions < 0))[:count]
