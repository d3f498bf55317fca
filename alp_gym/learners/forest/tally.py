"""From the trees' votes, as bit sets, to each row's score."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats
from alp_gym.learners.forest.lanes import LANES, load, numbered_from, spread, store
from alp_gym.learners.forest.outcomes import BLOCK_SLOTS, WORD_SLOTS, Bits
from alp_gym.learners.forest.sample import PLANES
from alp_gym.support.jit import kernel, part

NO_BAGS = np.zeros((0, PLANES, 0), np.uint32)


def vote_shares(ballots: Bits, bags: Bits = NO_BAGS) -> Floats:
    """For each slot, the share of trees that vote positive; with `bags`, of those that lack its row."""
    blocks, n_trees, _ = ballots.shape
    counters = np.empty((2, n_trees.bit_length(), LANES), np.uint32)
    shares = np.empty((blocks, BLOCK_SLOTS))
    _tally(ballots, bags, counters, np.empty((2, BLOCK_SLOTS), np.int32), shares)
    return shares.ravel()


@kernel
def _tally(ballots: Bits, bags: Bits, counters: Bits, counts: NDArray[np.int32], shares: Floats) -> None:
    positives, voters = counters[0], counters[1]
    n_trees = ballots.shape[1]
    for block in range(len(ballots)):
        counters[:] = 0
        for tree in range(n_trees):
            may_vote = _out_of_bag(bags, tree, block) if len(bags) else spread(-1)
            _count(positives, load(ballots, (block * n_trees + tree) * LANES) & may_vote)
            _count(voters, may_vote)
        _unpack(positives, counts[0])
        _unpack(voters, counts[1])
        for slot in range(BLOCK_SLOTS):
            shares[block, slot] = counts[0, slot] / counts[1, slot] if counts[1, slot] else 0.5


@part
def _out_of_bag(bags: Bits, tree: int, block: int) -> Any:
    in_bag = spread(0)
    for plane in range(PLANES):
        in_bag = in_bag | load(bags, (tree * PLANES + plane) * bags.shape[2] + block * LANES)
    return in_bag ^ spread(-1)


@part
def _count(digits: Bits, carry: Any) -> None:
    """Adds one bit to each of 512 binary counters, whose digits are bit sets."""
    for digit in range(len(digits)):
        before = load(digits, digit * LANES)
        store(digits, digit * LANES, before ^ carry)
        carry = before & carry


@part
def _unpack(digits: Bits, counts: NDArray[np.int32]) -> None:
    for slot in range(0, BLOCK_SLOTS, LANES):
        bits = numbered_from(spread(slot % WORD_SLOTS))
        total = spread(0)
        for digit in range(len(digits)):
            digit_bits = (spread(digits[digit, slot // WORD_SLOTS]) >> bits) & spread(1)
            total = total | (digit_bits << spread(digit))
        store(counts, slot, total)
