"""Scoring 512 rows at a time.

A split's vote is `left's vote if the test holds, else right's`, which on bit sets is one bitwise
select. Taking the splits in reverse pre-order evaluates a whole tree with no branch.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats
from alp_gym.jit import kernel, part
from alp_gym.learners.forest.growing import LEFT, NEGATIVE_LEAF, RIGHT, TEST, Trees
from alp_gym.learners.forest.lanes import LANES, load, numbered_from, spread, store
from alp_gym.learners.forest.outcomes import BLOCK_SLOTS, WORD_SLOTS, Bits, aligned_zeros
from alp_gym.learners.forest.sample import PLANES

LEAVES = -NEGATIVE_LEAF
NO_BAGS = np.zeros((0, PLANES, 0), np.uint32)


def vote_shares(trees: Trees, by_test: Bits, bags: Bits = NO_BAGS) -> Floats:
    """For each slot, the share of trees that vote positive; with `bags`, of those that lack its row."""
    most_splits = int((trees.starts[1:] - trees.starts[:-1]).max())
    digits = (len(trees.starts) - 1).bit_length()
    scratch = aligned_zeros((2 * digits + LEAVES + most_splits, LANES))
    counts = np.empty((2, len(by_test) * BLOCK_SLOTS), np.int32)
    _vote(trees, by_test, bags, scratch[:digits], scratch[digits : 2 * digits], scratch[2 * digits :], counts)
    positives, voters = counts
    return np.divide(positives, voters, out=np.full(len(voters), 0.5), where=voters > 0)


@kernel
def _vote(
    trees: Trees,
    by_test: Bits,
    bags: Bits,
    positives: Bits,
    voters: Bits,
    votes: Bits,
    counts: NDArray[np.int32],
) -> None:
    store(votes, LANES, spread(-1))
    for block in range(len(by_test)):
        for digit in range(len(voters)):
            store(positives, digit * LANES, spread(0))
            store(voters, digit * LANES, spread(0))
        for tree in range(len(trees.starts) - 1):
            may_vote = spread(-1)
            if len(bags):
                for plane in range(PLANES):
                    in_bag = load(bags, (tree * PLANES + plane) * bags.shape[2] + block * LANES)
                    may_vote = may_vote & (in_bag ^ spread(-1))
            splits = trees.splits[trees.starts[tree] : trees.starts[tree + 1]]
            _evaluate(splits, by_test[block], votes)
            _count(positives, load(votes, LEAVES * LANES) & may_vote)
            _count(voters, may_vote)
        _unpack(positives, counts[0], block * BLOCK_SLOTS)
        _unpack(voters, counts[1], block * BLOCK_SLOTS)


@part
def _evaluate(splits: NDArray[np.int32], outcomes: Bits, votes: Bits) -> None:
    """`votes` holds the two leaves' and then each split's."""
    for split in range(len(splits) - 1, -1, -1):
        at = np.uint64(split)
        left, right = splits[at, LEFT], splits[at, RIGHT]
        left_votes = load(votes, (LEAVES + left + (split if left > 0 else 0)) * LANES)
        right_votes = load(votes, (LEAVES + right + (split if right > 0 else 0)) * LANES)
        goes_left = load(outcomes, splits[at, TEST] * LANES)
        store(votes, (LEAVES + split) * LANES, right_votes ^ (goes_left & (left_votes ^ right_votes)))


@part
def _count(digits: Bits, carry: Any) -> None:
    """Adds one bit to each of 512 binary counters, whose digits are bit sets."""
    for digit in range(len(digits)):
        before = load(digits, digit * LANES)
        store(digits, digit * LANES, before ^ carry)
        carry = before & carry


@part
def _unpack(digits: Bits, counts: NDArray[np.int32], first_slot: int) -> None:
    for slot in range(0, BLOCK_SLOTS, LANES):
        bits = numbered_from(spread(slot % WORD_SLOTS))
        total = spread(0)
        for digit in range(len(digits)):
            digit_bits = (spread(digits[digit, slot // WORD_SLOTS]) >> bits) & spread(1)
            total = total | (digit_bits << spread(digit))
        store(counts, first_slot + slot, total)
