"""Every test's answer for every row, as bit sets.

A row sits in a slot. The same answers are kept in three orders:

- `by_test`, for voting. The lanes hold 16 words of one test, each of 32 slots: a *block* of 512.
- `by_group`, for growing. The lanes hold 16 tests of one *strip* of 16 slots.
- `codes`, for growing small nodes in a large table, whose few rows lie all over `by_group`.
"""

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Items, Rows
from alp_gym.learners.forest.candidates import VARIANTS, Candidates, encode
from alp_gym.support.jit import kernel, unsigned
from alp_gym.support.lanes import LANES, aligned_zeros, spread, store, where_bits

STRIP_SLOTS, WORD_SLOTS = 16, 32
BLOCK_SLOTS = LANES * WORD_SLOTS

Bits = NDArray[np.uint32]
Strips = NDArray[np.uint16]
Codes = NDArray[np.uint8]


def blocks_for(slots: int) -> int:
    return -(-slots // BLOCK_SLOTS)


class Outcomes:
    def __init__(self, candidates: Candidates, blocks: int) -> None:
        self.candidates = candidates
        groups = len(candidates.lanes_left)
        self.codes: Codes = np.zeros((blocks * BLOCK_SLOTS, groups // VARIANTS), np.uint8)
        # A spare word keeps the groups from all falling into the same few cache sets.
        self.by_group: Strips = aligned_zeros((groups, 2 * (blocks * LANES + 1), LANES), np.uint16)
        self.by_test: Bits = aligned_zeros((blocks, groups * LANES, LANES))

    @property
    def blocks(self) -> int:
        return len(self.by_test)

    def enlarged(self, blocks: int) -> Outcomes:
        larger = Outcomes(self.candidates, blocks)
        larger.codes[: len(self.codes)] = self.codes
        larger.by_group[:, : self.by_group.shape[1]] = self.by_group
        larger.by_test[: self.blocks] = self.by_test
        return larger

    def add(self, values: NDArray[np.float32], slots: Rows) -> None:
        _encode(values, slots, self.candidates, self.codes)
        strips = np.bincount(slots // STRIP_SLOTS).nonzero()[0]
        _mark(strips, self.codes, self.candidates.lanes_left, self.by_group, self.by_test.view(np.uint16))


def outcomes_by_test(candidates: Candidates, items: Items) -> Bits:
    """For items that are only scored. The other two orders are never held for more than a block."""
    block = Outcomes(candidates, 1)
    by_test = aligned_zeros((blocks_for(len(items)), *block.by_test.shape[1:]))
    for index in range(len(by_test)):
        values = items.dense(slice(index * BLOCK_SLOTS, (index + 1) * BLOCK_SLOTS))
        block.add(values, np.arange(len(values)))
        by_test[index] = block.by_test[0]
    return by_test


@kernel
def _encode(values: NDArray[np.float32], slots: Rows, candidates: Candidates, codes: Codes) -> None:
    for row in range(len(slots)):
        for column in range(values.shape[1]):
            codes[slots[row], column] = encode(candidates, column, values[row, column])


@kernel
def _mark(strips: Rows, codes: Codes, lanes_left: Strips, by_group: Strips, by_test: Strips) -> None:
    columns = codes.shape[1]
    for strip in strips:
        for variant in range(VARIANTS):
            for column in range(columns):
                group, goes_left = variant * columns + column, spread(np.uint16(0))
                for bit in range(STRIP_SLOTS):
                    lanes = lanes_left[unsigned(group), codes[unsigned(strip * STRIP_SLOTS + bit), column]]
                    goes_left = goes_left | where_bits(lanes, spread(np.uint16(1 << bit)))
                store(by_group, (group * by_group.shape[1] + strip) * LANES, goes_left)
                for lane in range(LANES):
                    by_test[strip >> 5, group * LANES + lane, strip & 31] = by_group[group, strip, lane]
