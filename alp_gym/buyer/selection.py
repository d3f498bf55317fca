"""Selectors, which pick the items to ask a source about, and the actions that are made of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Rows
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.metrics import likeliest

Selector = Callable[[Requester, int, int], Rows]
"""From a requester, a source and a count, to at most that many items that the source can answer."""


def unlabeled_items(requester: Requester, source: int, count: int) -> Rows:
    """The first items of the pool that have no label."""
    if requester.terms.whole_batches:
        return np.flatnonzero(requester.ledger.positions[: requester.n_labels + count] < 0)[:count]
    return np.flatnonzero(requester.open_to(source) & requester.is_unlabeled())[:count]


def next_items(requester: Requester, source: int, count: int) -> Rows:
    """The unlabeled items in order or, once there are none, those that the source answered least."""
    if len(items := unlabeled_items(requester, source, count)):
        return items
    return highest(-1.0 * requester.asked()[source], requester.open_to(source), count)


def uncertain_items(requester: Requester, source: int, count: int) -> Rows:
    """The unlabeled items whose two likeliest classes the model can least tell apart."""
    return highest(
        -margins(requester.pool_probabilities()), requester.open_to(source) & requester.is_unlabeled(), count
    )


def doubtful_items(requester: Requester, source: int, count: int) -> Rows:
    """The labeled items whose labels are likeliest to be wrong."""
    doubts = np.zeros(len(requester.items))
    doubts[requester.rows] = 1 - likeliest(requester.reading().probabilities)
    return highest(doubts, requester.open_to(source) & requester.is_in_doubt(), count)


RULES: dict[str, Selector] = {"next": next_items, "uncertain": uncertain_items, "doubtful": doubtful_items}


def highest(merits: Floats, eligible: NDArray[np.bool_], count: int) -> Rows:
    """The best `count` eligible items, best first. Equal ones keep the pool's order."""
    items = np.flatnonzero(eligible)
    # Rounding keeps the last bits, which vary by machine, from ordering near ties.
    losses = -merits[items].round(9)
    if 0 < count < len(items):
        good = losses <= np.partition(losses, count - 1)[count - 1]
        items, losses = items[good], losses[good]
    return items[np.argsort(losses, kind="stable")[:count]]


def margins(probabilities: Floats) -> Floats:
    if probabilities.shape[1] == 2:
        return np.abs(probabilities[:, 1] - probabilities[:, 0])
    # By columns, since NumPy is slow to sort short rows.
    first, second = np.zeros((2, len(probabilities)))
    for column in probabilities.T:
        first, second = np.maximum(first, column), np.maximum(second, np.minimum(first, column))
    return first - second


def action_masks(requester: Requester) -> NDArray[np.bool_]:
    """Which actions buy something. An action is `rule * n_sources + source`."""
    if requester.terms.whole_batches:
        return requester.affordable()

    def masks() -> NDArray[np.bool_]:
        sources = range(requester.n_levels)
        in_reach = np.array([requester.items_in_reach(source) > 0 for source in sources])
        is_open = [requester.open_to(source) for source in sources]
        is_eligible = True, requester.is_unlabeled(), requester.is_in_doubt()
        return np.concatenate(
            [in_reach & [(items & each).any() for items in is_open] for each in is_eligible]
        )

    return requester.remember("masks", masks).copy()


def as_request(requester: Requester, action: Any) -> Request | None:
    """What an action buys, or None where it is masked. In `LabelSources-v0` a request is an action too."""
    if isinstance(action, Request) and not requester.terms.whole_batches:
        return _checked(requester, action)
    if isinstance(action, np.ndarray) and action.size == 1:
        action = action.item()
    masks = action_masks(requester)
    number = whole_number(action, "action", 0, len(masks) - 1)
    if not masks[number]:
        return None
    rule, source = divmod(number, requester.n_levels)
    count = min(requester.terms.step_items(source), requester.items_in_reach(source))
    return Request(source, list(RULES.values())[rule](requester, source, count))


def _checked(requester: Requester, request: Request) -> Request:
    source = whole_number(request.source, "a request's source", 0, requester.n_levels - 1)
    items, name = np.asarray(request.items), requester.sources[source].name
    if items.ndim != 1 or not len(items) or items.dtype.kind not in "iu":
        raise InputError(f"a request's items must be one or more rows of the pool, not {request.items!r}")
    if len(outside := items[(items < 0) | (items >= len(requester.items))]):
        raise InputError(f"the pool has the rows 0 to {len(requester.items) - 1:,}, and no row {outside[0]}")
    if len(np.unique(items)) < len(items):
        raise InputError(f"a request names row {np.bincount(items).argmax()} more than once")
    if len(closed := items[~requester.open_to(source)[items]]):
        raise InputError(f"{name} has no answer left for row {closed[0]}; see requester.open_to({source})")
    if len(items) > (in_reach := requester.items_in_reach(source)):
        raise InputError(f"the money left buys {in_reach:,} answers from {name}, not {len(items):,}")
    return Request(source, items.astype(np.int64))
