"""From the trees' votes, as bit sets, to each row's score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats
from alp_gym.learners.forest.bags import PLANES
from alp_gym.learners.forest.outcomes import BLOCK_SLOTS, WORD_SLOTS, Bits
from alp_gym.support.jit import kernel, part
from alp_gym.support.lanes import LANES, load, numbered_from, spread, store

NO_BAGS = np.zeros((0, 0, 0), np.uint32)


def vote_shares(ballots: Bits, n_classes: int, bags: Bits = NO_BAGS) -> Floats:
    """For each slot, the share of trees that vote for each class, or of two classes for the second.

    With `bags`, only the trees that lack the slot's row have a say.
    """
    blocks, n_trees = ballots.shape[:2]
    shares = np.empty((1 if n_classes == 2 else n_classes, blocks * BLOCK_SLOTS))
    may_vote = np.full((n_trees, LANES), 0xFFFFFFFF, np.uint32)
    counter = np.zeros((n_trees.bit_length(), LANES), np.uint32)
    _tally(ballots, n_classes, bags, may_vote, counter, np.empty((2, BLOCK_SLOTS), np.int32), shares)
    return shares[0] if n_classes == 2 else shares.T


@kernel
def _tally(
    ballots: Bits,
    n_classes: int,
    bags: Bits,
    may_vote: Bits,
    counter: Bits,
    counts: NDArray[np.int32],
    shares: Floats,
) -> None:
    votes, voters = counts[0], counts[1]
    for slot in range(0, BLOCK_SLOTS, LANES):
        store(voters, slot, spread(len(may_vote)))
    for block in range(len(ballots)):
        if len(bags):
            _out_of_bag(bags[block * LANES :], may_vote)
            for tree in range(len(may_vote)):
                _count(counter, load(may_vote, tree * LANES))
            _unpack(counter, voters)
        for column in range(len(shares)):
            label, block_shares = column + n_classes - len(shares), shares[column, block * BLOCK_SLOTS :]
            for tree in range(len(may_vote)):
                _count(counter, _votes_for(label, ballots[block, tree]) & load(may_vote, tree * LANES))
            _unpack(counter, votes)
            for slot in range(BLOCK_SLOTS):
                block_shares[slot] = votes[slot] / voters[slot] if voters[slot] else 1 / n_classes


@part
def _votes_for(label: int, digits: Bits) -> Any:
    matches = spread(-1)
    for digit in range(len(digits)):
        matches = matches & (load(digits, digit * LANES) ^ spread((label >> digit & 1) - 1))
    return matches


@part
def _out_of_bag(bags: Bits, may_vote: Bits) -> None:
    for word in range(min(LANES, len(bags))):
        for tree in range(len(may_vote)):
            in_bag = 0
            for plane in range(PLANES):
                in_bag |= bags[word, plane, tree]
            may_vote[tree, word] = ~in_bag


@part
def _count(digits: Bits, carry: Any) -> None:
    """Adds one bit to each of 512 binary counters, whose digits are bit sets."""
    for digit in range(len(digits)):
        before = load(digits, digit * LANES)
        store(digits, digit * LANES, before ^ carry)
        carry = before & carry


@part
def _unpack(digits: Bits, counts: NDArray[np.int32]) -> None:
    """Writes out the counters, and sets them back to 0."""
    for slot in range(0, BLOCK_SLOTS, LANES):
        bits = numbered_from(spread(slot % WORD_SLOTS))
        total = spread(0)
        for digit in range(len(digits)):
            digit_bits = (spread(digits[digit, slot // WORD_SLOTS]) >> bits) & spread(1)
            total = total | (digit_bits << spread(digit))
        store(counts, slot, total)
    for digit in range(len(digits)):
        store(digits, digit * LANES, spread(0))
