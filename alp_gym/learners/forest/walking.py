"""A subtree's votes on a few rows, found by walking each row down it.

Voting with bit sets visits every split, which in a large tree is far more than a block's rows reach.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.growing import RIGHT, TEST
from alp_gym.learners.forest.outcomes import WORD_SLOTS, Bits
from alp_gym.support.jit import part, signed, unsigned
from alp_gym.support.lanes import LANES, lowest_bit, store


@part
def walk(
    splits: NDArray[np.int32], outcomes: Bits, rows: Any, walkers: NDArray[np.int32], votes: Bits
) -> None:
    """Writes the votes (digits × lanes) on a set of one block's rows. `walkers` is 3 × a block's slots."""
    slots, places, leaves = walkers[0], walkers[1], walkers[2]
    store(votes, 0, rows)
    n_walking = 0
    for word in range(LANES):
        bits = signed(votes[0, word])
        while bits:
            slots[n_walking], places[n_walking] = word * WORD_SLOTS + lowest_bit(bits), 0
            bits &= bits - 1
            n_walking += 1
    # All rows take a step together, so that the processor need not wait for each one's loads.
    while n_walking:
        still_walking = 0
        for walker in range(unsigned(n_walking)):
            slot, place = signed(slots[walker]), signed(places[walker])
            test = splits[unsigned(place), TEST]
            goes_left = signed(outcomes[unsigned(test), unsigned(slot >> 5)]) >> (slot & 31) & 1
            child = splits[unsigned(place), unsigned(RIGHT - goes_left)]
            leaves[unsigned(slot)] = child
            slots[unsigned(still_walking)], places[unsigned(still_walking)] = slot, place + child
            still_walking += child > 0
        n_walking = still_walking
    for digit in range(len(votes)):
        for word in range(LANES):
            bits = 0
            for bit in range(WORD_SLOTS):
                bits |= (~leaves[unsigned(word * WORD_SLOTS + bit)] >> digit & 1) << bit
            votes[digit, word] = bits
