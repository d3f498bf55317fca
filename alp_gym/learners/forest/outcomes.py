"""Every test's answer for every row, as bit sets.

A row sits in a slot: bit `slot % 32` of word `slot // 32`. Sixteen words make a block of 512 slots.
The same bits are kept in two orders, as growing wants the lanes to hold 16 tests of one word, and
voting wants them to hold 16 words of one test.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Rows
from alp_gym.learners.forest.candidates import VARIANTS, Candidates, encode
from alp_gym.support.jit import kernel
from alp_gym.support.lanes import LANES, aligned_zeros, load, spread, store

WORD_SLOTS = 32
BLOCK_SLOTS = LANES * WORD_SLOTS

Bits = NDArray[np.uint32]


def blocks_for(slots: int) -> int:
    return -(-slots // BLOCK_SLOTS)


class Outcomes:
    def __init__(self, candidates: Candidates, blocks: int) -> None:
        self.candidates = candidates
        groups = len(candidates.tests)
        # A spare word keeps the groups from all falling into the same few cache sets.
        self.by_group: Bits = aligned_zeros((groups, blocks * LANES + 1, LANES))
        self.by_test: Bits = aligned_zeros((blocks, groups * LANES, LANES))

    @property
    def blocks(self) -> int:
        return len(self.by_test)

    def enlarged(self, blocks: int) -> Outcomes:
        larger = Outcomes(self.candidates, blocks)
        larger.by_group[:, : self.by_group.shape[1]] = self.by_group
        larger.by_test[: self.blocks] = self.by_test
        return larger

    def add(self, values: NDArray[np.float32], slots: Rows) -> None:
        _mark(values, slots, self.candidates, self.by_group)
        _transpose(np.bincount(slots // WORD_SLOTS).nonzero()[0], self.by_group, self.by_test)


@kernel
def _mark(values: NDArray[np.float32], slots: Rows, candidates: Candidates, by_group: Bits) -> None:
    columns, words = values.shape[1], by_group.shape[1]
    for row in range(len(slots)):
        word, bit = slots[row] >> 5, spread(slots[row] & 31)
        for column in range(columns):
            code = encode(candidates, column, values[row, column])
            for variant in range(VARIANTS):
                group = variant * columns + column
                codes = load(candidates.tests, (2 * group + (code >> 5)) * LANES)
                goes_left = (codes >> spread(code & 31)) & spread(1)
                at = (group * words + word) * LANES
                store(by_group, at, load(by_group, at) | (goes_left << bit))


@kernel
def _transpose(words: Rows, by_group: Bits, by_test: Bits) -> None:
    for group in range(len(by_group)):
        for word in words:
            for lane in range(LANES):
                by_test[word >> 4, group * LANES + lane, word & 15] = by_group[group, word, lane]
