"""Which answers can still be bought, and why the campaign has ended if none can."""

import numpy as np
from numpy.typing import NDArray

from alp_agents.campaign.buying import schedule
from alp_agents.campaign.storage.accounts import Accounts
from alp_gym.support.money import format_dollars, from_nanos

SHARE_NOT_WORTH_A_ROUND = 0.005


def is_market(accounts: Accounts) -> bool:
    """Whether the agent only chooses among payments, for whole batches, as in `LabelMarket-v0`."""
    return not accounts.setup.picks_items and all(source.is_payment for source in accounts.sources)


def smallest_batch(accounts: Accounts) -> int:
    if accounts.setup.batch_size or not is_market(accounts):
        return accounts.setup.batch_size or 1
    return min(schedule.SMALLEST_BATCH, accounts.items_left) or schedule.SMALLEST_BATCH


def answers_left(accounts: Accounts) -> NDArray[np.int64]:
    """Sources × items. An unusable answer uses one up, and one whose worker was set aside does not."""
    most = np.array([[source.max_answers] for source in accounts.sources])
    return most - accounts.count(accounts.answers[~accounts.is_set_aside])


def open_items(accounts: Accounts, *, second_chances: bool = True) -> NDArray[np.bool_]:
    """Sources × items: what the agent may ask for.

    An item that came back from a source without a label gets its second chance there only when nothing else
    is worth buying, and no third. All payment levels are one crowd.
    """
    sources, postings = accounts.sources, accounts.postings
    needed = np.array([[accounts.answers_per_item(source)] for source in range(len(sources))])
    is_offered = np.array(
        [[source.offered and source.least_nanos <= max(accounts.nanos_left, 0)] for source in sources]
    )
    is_open = (answers_left(accounts) >= needed) & is_offered & ~accounts.is_awaited
    passed_over = postings[(postings["batch"] > 0) & (postings["usable"] + postings["awaited"] == 0)]
    if second_chances:
        return np.asarray(is_open & (accounts.count(passed_over) < 2))
    times = accounts.count(passed_over)
    is_payment = np.array([source.is_payment for source in sources])
    times[is_payment] = times[is_payment].sum(axis=0)
    return np.asarray(is_open & (times == 0))


def ending(accounts: Accounts) -> str | None:
    """Why no batch can be opened, if that is so. The agent may stop sooner."""
    setup, size = accounts.setup, smallest_batch(accounts)
    if not any(source.offered for source in accounts.sources):
        return "no source is on offer"
    counts = (open_items(accounts) & (~accounts.is_labeled | setup.picks_items)).sum(axis=1)
    if not counts.any() and any(
        source.offered and source.least_nanos > max(accounts.nanos_left, 0) for source in accounts.sources
    ):
        return "the money left does not cover the most that a call can cost"
    if not counts.any():
        return (
            "no source has an answer left to give"
            if accounts.items_left
            else "every item is labeled or posted"
        )
    if setup.batch_size and counts.max() < size:
        return f"the {counts.max()} items left do not fill a batch of {size}"
    cheapest = size * min(accounts.item_nanos(source) for source in np.flatnonzero(counts).tolist())
    if accounts.nanos_left < cheapest:
        return f"the money left does not cover the cheapest batch, {format_dollars(from_nanos(cheapest))}"
    is_late = len(accounts.round_sizes) - setup.rounds_rewound >= schedule.SOURCING_ROUNDS
    is_little = accounts.nanos_left < SHARE_NOT_WORTH_A_ROUND * setup.budget_nanos
    if setup.picks_items and not setup.batch_size and is_late and is_little:
        return "the money left is too little for another round"
    return None
