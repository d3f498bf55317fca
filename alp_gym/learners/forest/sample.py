"""The training rows: their slots, and how often each tree's bootstrap sample holds each.

A word holds rows of one class. A row's weight in a tree is written in binary over PLANES bit sets,
so that a weighted count is a sum of bit counts. A (word, plane) pair is a *strip*, numbered
`word * 4 + plane`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Labels, Rows
from alp_gym.learners.forest.candidates import Candidates
from alp_gym.learners.forest.hashing import MAX_WEIGHT, bootstrap_weight, derive
from alp_gym.learners.forest.lanes import LANES
from alp_gym.learners.forest.outcomes import WORD_SLOTS, Bits, Outcomes, blocks_for
from alp_gym.support.jit import kernel, unsigned

PLANES = MAX_WEIGHT.bit_length()
STRIPS_PER_WORD = 4


class Sample:
    """Grows as labels are bought. A row keeps its slot."""

    def __init__(self, candidates: Candidates, tree_keys: NDArray[np.uint64]) -> None:
        self.tree_keys = tree_keys
        self.rows: Rows = np.empty(0, np.int64)
        self.labels: Labels = np.empty(0, np.uint8)
        self.slots: Rows = np.empty(0, np.int64)
        self.words = 0
        self._next_slot = np.zeros(2, np.int64)
        self.outcomes = Outcomes(candidates, 0)
        self.bags: Bits = np.zeros((len(tree_keys), PLANES, 0), np.uint32)
        """Trees × planes × words."""
        self.strip_weights: NDArray[np.float32] = np.zeros((0, 2), np.float32)
        """What one row of each strip adds to a node's weight, and to its positive weight."""
        self.strip_salts: NDArray[np.uint64] = np.zeros(0, np.uint64)

    def continues_as(self, rows: Rows, labels: Labels) -> bool:
        known = len(self.rows)
        return np.array_equal(rows[:known], self.rows) and np.array_equal(labels[:known], self.labels)

    def extend(self, values: NDArray[np.float32], rows: Rows, labels: Labels) -> None:
        self._make_room(blocks_for((self.words + 2) * WORD_SLOTS + len(rows)))
        slots = np.empty(len(rows), np.int64)
        self.words = _seat(labels, self.words, self._next_slot, slots, self.strip_weights, self.strip_salts)
        _fill_bags(rows, slots, self.tree_keys, self.bags)
        self.outcomes.add(values, slots)
        self.rows = np.concatenate([self.rows, rows])
        self.labels = np.concatenate([self.labels, labels])
        self.slots = np.concatenate([self.slots, slots])

    def bits(self, positions: Rows) -> Bits:
        """The set of these rows' slots."""
        is_member = np.zeros(self.words * WORD_SLOTS, bool)
        is_member[self.slots[positions]] = True
        return np.packbits(is_member, bitorder="little").view("<u4")

    def _make_room(self, blocks: int) -> None:
        if blocks > self.outcomes.blocks:
            self.outcomes = self.outcomes.enlarged(max(blocks, self.outcomes.blocks * 3 // 2 + 1))
            words = self.outcomes.blocks * LANES - self.bags.shape[2]
            self.bags = np.pad(self.bags, ((0, 0), (0, 0), (0, words)))
            self.strip_weights = np.pad(self.strip_weights, ((0, words * STRIPS_PER_WORD), (0, 0)))
            self.strip_salts = np.pad(self.strip_salts, (0, words * STRIPS_PER_WORD))


@kernel
def _seat(
    labels: Labels,
    words: int,
    next_slot: Rows,
    slots: Rows,
    strip_weights: NDArray[np.float32],
    strip_salts: NDArray[np.uint64],
) -> int:
    """Gives each row the next slot of its class, opening words as needed. Returns their new number."""
    for index, label in enumerate(labels):
        if next_slot[label] % WORD_SLOTS == 0:
            next_slot[label] = words * WORD_SLOTS
            for plane in range(PLANES):
                strip = words * STRIPS_PER_WORD + plane
                strip_weights[strip, 0], strip_weights[strip, 1] = 1 << plane, label << plane
                strip_salts[strip] = derive(0, strip) | unsigned(1)
            words += 1
        slots[index] = next_slot[label]
        next_slot[label] += 1
    return words


@kernel
def _fill_bags(rows: Rows, slots: Rows, tree_keys: NDArray[np.uint64], bags: Bits) -> None:
    for tree, tree_key in enumerate(tree_keys):
        for index, row in enumerate(rows):
            # Names 0 and 1 belong to the root's children.
            weight = bootstrap_weight(derive(tree_key, row + 2))
            for plane in range(PLANES):
                bags[tree, plane, slots[index] >> 5] |= ((weight >> plane) & 1) << (slots[index] & 31)
