"""Each tree's vote on 512 rows at a time, kept from one forest to the next.

A vote is a class number, with a bit set for each of its binary digits.
A split's vote is `left's vote if the test holds, else right's`, which on bit sets is one bitwise
select. Taking the splits in reverse pre-order evaluates a subtree with no branch. That costs
splits × blocks, so after a refit only the subtrees that differ from the earlier forest's vote again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import MAX_CLASSES
from alp_gym.learners.forest.growing import LEFT, MAX_DEPTH, RIGHT, TEST, Trees
from alp_gym.learners.forest.outcomes import BLOCK_SLOTS, Bits
from alp_gym.learners.forest.walking import walk
from alp_gym.support.jit import kernel, part, signed, unsigned
from alp_gym.support.lanes import (
    LANES,
    aligned_zeros,
    any_bit,
    count_bits,
    lane_sum,
    load,
    prefetch,
    spread,
    store,
)

LEAVES = MAX_CLASSES
NO_TREE = ~MAX_CLASSES
WALK_FROM_SPLITS, WALK_FROM_SPLITS_PER_ROW = 128, 8


class Scratch(NamedTuple):
    votes: Bits
    """Each possible leaf's vote and then each split's, × digits × lanes."""
    path: NDArray[np.int64]
    """For each depth: the test, and the bits to flip to get the side taken."""
    waiting: NDArray[np.int64]
    walkers: NDArray[np.int32]


class Place(NamedTuple):
    """A child in the forest and in the earlier one: a leaf's vote, or the index of a split."""

    start: int
    end: int
    earlier: int
    depth: int
    parent_test: int
    flip: int


def new_scratch(most_splits: int, digits: int) -> Scratch:
    votes = aligned_zeros((LEAVES + most_splits, digits, LANES))
    classes = np.arange(LEAVES)[::-1, None, None]
    votes[:LEAVES] = -(classes >> np.arange(digits)[:, None] & 1)
    return Scratch(
        votes,
        np.empty((MAX_DEPTH + 2, 2), np.int64),
        np.empty((MAX_DEPTH + 2, len(Place._fields)), np.int64),
        np.empty((3, BLOCK_SLOTS), np.int32),
    )


@kernel
def revote(trees: Trees, earlier: Trees, by_test: Bits, ballots: Bits, scratch: Scratch) -> None:
    """Turns `ballots` (blocks × trees × digits × lanes) from the earlier forest's votes into this one's."""
    if ballots.shape[2] == 1:  # As a constant, the one digit of two classes compiles to quicker loops.
        _revote(trees, earlier, by_test, ballots, scratch, 1)
    else:
        _revote(trees, earlier, by_test, ballots, scratch, ballots.shape[2])


@part
def _revote(
    trees: Trees, earlier: Trees, by_test: Bits, ballots: Bits, scratch: Scratch, digits: int
) -> None:
    waiting = scratch.waiting
    for tree in range(len(trees.starts) - 1):
        earlier_root = earlier.starts[tree] if earlier.starts[tree] < earlier.starts[tree + 1] else NO_TREE
        _push(waiting[0], Place(trees.starts[tree], trees.starts[tree + 1], earlier_root, 0, 0, 0))
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            place = _pop(waiting[n_waiting])
            scratch.path[place.depth, 0], scratch.path[place.depth, 1] = place.parent_test, place.flip
            if place.start < 0 or place.earlier < 0:
                if place.start != place.earlier:
                    _vote_again(trees, place, tree, by_test, ballots, scratch, digits)
            elif trees.splits[place.start, TEST] != earlier.splits[place.earlier, TEST]:
                _vote_again(trees, place, tree, by_test, ballots, scratch, digits)
            elif trees.signatures[place.start] != earlier.signatures[place.earlier]:
                _push(waiting[n_waiting], _below(trees, earlier, place, RIGHT))
                _push(waiting[n_waiting + 1], _below(trees, earlier, place, LEFT))
                n_waiting += 2


@part
def _below(trees: Trees, earlier: Trees, place: Place, side: int) -> Place:
    right = _child(trees, place.start, RIGHT)
    return Place(
        _child(trees, place.start, side),
        right if side == LEFT and right >= 0 else place.end,
        _child(earlier, place.earlier, side),
        place.depth + 1,
        signed(trees.splits[place.start, TEST]),
        0 if side == LEFT else -1,
    )


@part
def _child(trees: Trees, split: int, side: int) -> int:
    child = trees.splits[split, side]
    return split + child if child > 0 else child


@part
def _vote_again(
    trees: Trees, place: Place, tree: int, by_test: Bits, ballots: Bits, scratch: Scratch, digits: int
) -> None:
    for block in range(len(ballots)):
        outcomes = by_test[block]
        arriving = spread(-1)
        for depth in range(1, place.depth + 1):
            arriving = arriving & (
                load(outcomes, scratch.path[depth, 0] * LANES) ^ spread(scratch.path[depth, 1])
            )
        if any_bit(arriving):
            if place.start >= 0:
                splits = trees.splits[place.start : place.end]
                if _are_few(arriving, len(splits)):
                    walk(splits, outcomes, arriving, scratch.walkers, scratch.votes[LEAVES])
                else:
                    _evaluate(splits, outcomes, scratch.votes, digits * LANES)
            for digit in range(digits):
                votes = load(scratch.votes, ((LEAVES + min(place.start, 0)) * digits + digit) * LANES)
                at = ((block * ballots.shape[1] + tree) * digits + digit) * LANES
                store(ballots, at, _select(arriving, votes, load(ballots, at)))


@part
def _are_few(rows: Any, splits: int) -> bool:
    return splits >= WALK_FROM_SPLITS and splits >= WALK_FROM_SPLITS_PER_ROW * lane_sum(count_bits(rows))


@part
def _evaluate(splits: NDArray[np.int32], outcomes: Bits, votes: Bits, width: int) -> None:
    for split in range(len(splits) - 1, -1, -1):
        at = unsigned(split)
        left, right = splits[at, LEFT], splits[at, RIGHT]
        left_at = (LEAVES + left + (split if left > 0 else 0)) * width
        right_at = (LEAVES + right + (split if right > 0 else 0)) * width
        goes_left = load(outcomes, splits[at, TEST] * LANES)
        # The next block will need the same test.
        prefetch(outcomes, outcomes.size + splits[at, TEST] * LANES)
        for digit in range(0, width, LANES):
            chosen = _select(goes_left, load(votes, left_at + digit), load(votes, right_at + digit))
            store(votes, (LEAVES + split) * width + digit, chosen)


@part
def _select(condition: Any, if_set: Any, otherwise: Any) -> Any:
    return otherwise ^ (condition & (if_set ^ otherwise))


@part
def _push(fields: NDArray[np.int64], place: Place) -> None:
    fields[0], fields[1], fields[2], fields[3], fields[4], fields[5] = place


@part
def _pop(fields: NDArray[np.int64]) -> Place:
    return Place(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5])
