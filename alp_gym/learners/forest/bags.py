"""Each tree's bootstrap sample: how often it holds each row, and under which class.

Both numbers are written in binary, a bit set for each digit: PLANES for the count, so that a weighted
count is a sum of bit counts, and the rest for the class. Bags are words × bit sets × trees.

One hash of (tree, row) decides both. Its high half gives a Poisson count whose mean is the row's
weight, and its low half a class from the row's soft label. A small change in either therefore changes
the row in few trees.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats, Labels, Rows
from alp_gym.learners.forest.hashing import derive, top_bits
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.support.jit import kernel, part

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
    scratch: Bits,
    bags: Bits,
) -> None:
    """Draws the rows at these positions anew. `scratch` is 4 × trees."""
    high, low, counts, classes = scratch[0], scratch[1], scratch[2], scratch[3]
    for position in positions:
        # Names 0 and 1 belong to the root's children.
        name, label = rows[position] + 2, 0 if len(soft_labels) else labels[position]
        for tree in range(len(tree_keys)):
            key = derive(tree_keys[tree], name)
            high[tree], low[tree], counts[tree], classes[tree] = top_bits(key), key, 0, label
        chance, total = math.exp(-weights[position]), 0.0
        for count in range(MAX_COUNT):
            total += chance
            chance *= weights[position] / (count + 1)
            _step_up(high, total, counts)
        if len(soft_labels):
            total, whole = 0.0, soft_labels[position].sum()
            for share in soft_labels[position, :-1]:
                total += share
                _step_up(low, total / whole, classes)
        word, bit = bags[slots[position] >> 5], slots[position] & 31
        for plane in range(len(word)):
            if plane < PLANES:
                _set_bits(word[plane], bit, counts, plane)
            else:
                _set_bits(word[plane], bit, classes, plane - PLANES)


@part
def _step_up(numbers: Bits, share_below: float, outcomes: Bits) -> None:
    """Adds 1 wherever a uniform number is not among the lowest `share_below` of all."""
    step = round(share_below * 2.0**32)
    if step < 2**32:
        for tree in range(len(numbers)):
            outcomes[tree] += numbers[tree] >= np.uint32(step)


@part
def _set_bits(words: Bits, bit: int, numbers: Bits, digit: int) -> None:
    mask, digit_mask = np.uint32(1 << bit), np.uint32(1 << digit)
    for tree in range(len(words)):
        words[tree] = words[tree] | mask if numbers[tree] & digit_mask else words[tree] & ~mask
