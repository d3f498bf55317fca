"""Rounds that start small and grow, so that a campaign of any size needs a person fewer than 40 times.

Each round gets GROWTH times the share of the one before. It is a share of the money or of the items,
whichever would run out first.
"""

import numpy as np

SMALLEST_BATCH = 10
GROWTH = 1.15
ROUNDS = 34
# Each later round spends all that it can at its price, so three prices end within 40 rounds.
CAUTIOUS_ROUNDS = 37
SOURCING_ROUNDS = 36
"""For an agent that picks its items. It keeps its trials small itself."""


def batch_size(rounds_done: int, in_reach: int, last_size: int, labels_at_price: int) -> int:
    """How many items to post, of the `in_reach` that the money and the pool could still give."""
    size = in_reach * next_share(rounds_done, ROUNDS)
    if rounds_done < CAUTIOUS_ROUNDS:
        # An agent may only be trying a price, and a round's money buys many bad labels at a low one.
        size = min(size, 2 * last_size, labels_at_price)
    size = max(round(size / SMALLEST_BATCH), 1) * SMALLEST_BATCH
    return size if in_reach - size >= SMALLEST_BATCH else in_reach


def next_share(rounds_done: int, rounds: int) -> float:
    """Of what is left."""
    return float(1 / (GROWTH ** np.arange(max(rounds - rounds_done, 1))).sum())


def rounds_to_use(share: float) -> int:
    """How many rounds it takes to use this share of the money or of the items."""
    used = np.cumsum(GROWTH ** np.arange(ROUNDS))
    return int(np.searchsorted(used / used[-1], share))
