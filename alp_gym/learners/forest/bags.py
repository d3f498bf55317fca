"""Each tree's bootstrap sample: how often it holds each row, and under which class.

Both numbers are written in binary, a bit set for each digit: PLANES for the count, so that a weighted
count is a sum of bit counts, and the rest for the class. Bags are words × bit sets × trees.

One hash of (tree, row) decides both. Its high half gives a Poisson count whose mean is the row's
weight, and its low half a class from the row's soft label. A small change in either therefore changes
the row in few trees.
"""

import math

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats, Labels, Rows
from alp_gym.learners.forest.hashing import LOW_HALF, derive, top_bits
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.support.jit import kernel, part, signed

MAX_COUNT = 7
PLANES = MAX_COUNT.bit_length()
HARD = np.empty((0, 0))
"""In place of soft labels."""


def class_digits(n_classes: int) -> int:
    return (n_classes - 1).bit_length()


@kernel
def draw(
    positions: Rows,
    rows: Rows,
    slots: Rows,
    labels: Labels,
    soft_labels: Floats,
    weights: Floats,
    tree_keys: NDArray[np.uint64],
    steps: NDArray[np.int64],
    scratch: Bits,
    bags: Bits,
) -> None:
    """Draws the rows at these positions anew. `scratch` is 3 × trees."""
    low, counts, classes = scratch[0], scratch[1], scratch[2]
    for position in positions:
        chance, total = math.exp(-weights[position]), 0.0
        for count in range(MAX_COUNT):
            total += chance
            chance *= weights[position] / (count + 1)
            steps[count] = _step(total)
        # Names 0 and 1 belong to the root's children.
        name, lowest, highest = rows[position] + 2, 2**32, 0
        for tree in range(len(tree_keys)):
            key, count = derive(tree_keys[tree], name), 0
            for step in range(MAX_COUNT):
                count += top_bits(key) >= steps[step]
            low[tree], counts[tree] = key, count
            lowest, highest = min(lowest, signed(key) & LOW_HALF), max(highest, signed(key) & LOW_HALF)
        if len(soft_labels):
            _draw_classes(soft_labels[position], low, lowest, highest, classes)
        else:
            classes[:] = labels[position]
        word, bit = bags[slots[position] >> 5], slots[position] & 31
        for plane in range(len(word)):
            if plane < PLANES:
                _set_bits(word[plane], bit, counts, plane)
            else:
                _set_bits(word[plane], bit, classes, plane - PLANES)


@part
def _draw_classes(shares: Floats, numbers: Bits, lowest: int, highest: int, classes: Bits) -> None:
    """A tree's class is the number of steps that its number reaches. Most steps divide no trees."""
    classes[:] = 0
    total, whole, reached_by_all = 0.0, shares.sum(), 0
    for share in shares[:-1]:
        total += share
        step = _step(total / whole)
        reached_by_all += step <= lowest
        if lowest < step <= highest:
            for tree in range(len(numbers)):
                classes[tree] += numbers[tree] >= np.uint32(step)
    for tree in range(len(numbers)):
        classes[tree] += reached_by_all


@part
def _step(share_below: float) -> int:
    """Among uniform numbers of 32 bits."""
    return round(share_below * 2.0**32)


@part
def _set_bits(words: Bits, bit: int, numbers: Bits, digit: int) -> None:
    mask, digit_mask = np.uint32(1 << bit), np.uint32(1 << digit)
    for tree in range(len(words)):
        words[tree] = words[tree] | mask if numbers[tree] & digit_mask else words[tree] & ~mask
