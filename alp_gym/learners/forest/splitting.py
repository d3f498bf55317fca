"""Finding a node's best test and dividing its rows.

A node's rows are a run of *entries*, each a strip and the bits of it that reach the node. A large
node thus handles 32 rows at a time, and a small one little more than its few rows.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.lanes import (
    LANES,
    add_product,
    count_bits,
    float_bits,
    largest,
    less,
    load,
    maximum,
    numbered_from,
    spread,
    store,
)
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.support.jit import part, signed, unsigned

COLUMNS_AT_ONCE = 4
# The low bits of a Gini gain give way to a tag, so that one maximum finds the gain and its test.
TAG_MASK = 0xFFF
MAX_DRAWN_COLUMNS = (TAG_MASK + 1) // LANES
NO_SPLIT = -1
HALF = unsigned(32)
HIGH_HALF = unsigned(0xFFFFFFFF) << HALF


class Splitter(NamedTuple):
    by_group: Bits
    strip_weights: NDArray[np.float32]
    strip_salts: NDArray[np.uint64]
    entries: NDArray[np.uint64]
    """Of every node that waits to be grown: the strip in the high half, the bits in the low."""
    left_weights: NDArray[np.float32]
    """Drawn columns × 2 × lanes: the weight and the positive weight that each test sends left."""


class Node(NamedTuple):
    start: int
    end: int
    weight: int
    positive: int
    signature: int
    """A hash of the set of rows: the sum over entries of bits × the strip's salt."""


@part
def best_test(
    splitter: Splitter, node: Node, drawn: NDArray[np.int32], first_group: int, tie_break: int
) -> int:
    """`index into drawn * LANES + lane` of the test with the best Gini gain, or NO_SPLIT."""
    weight, positive = spread(np.float32(node.weight)), spread(np.float32(node.positive))
    lane_tags = numbered_from(spread(0)) ^ spread(tie_break)
    best = spread(0)
    for first in range(0, len(drawn), COLUMNS_AT_ONCE):
        index = first
        for left_weight, left_positive in _count_left(splitter, node, drawn, first, first_group):
            store(splitter.left_weights, 2 * index * LANES, left_weight)
            store(splitter.left_weights, (2 * index + 1) * LANES, left_positive)
            imbalance = left_positive * weight - positive * left_weight
            sides = left_weight * (weight - left_weight)
            gain = float_bits(imbalance * imbalance / sides)
            # A test that divides the rows ranks above 0 even if it gains nothing, as in R.
            ranked = ((gain | spread(TAG_MASK)) + spread(1 + index * LANES)) | lane_tags
            best = maximum(best, ranked & less(spread(0.0), sides))
            index += 1
    winner = largest(best)
    return (winner & TAG_MASK) ^ tie_break if winner else NO_SPLIT


@part
def _count_left(
    splitter: Splitter, node: Node, drawn: NDArray[np.int32], first: int, first_group: int
) -> Any:
    """(weight, positive weight) sent left by each test of four columns, counted in one pass."""
    stride = splitter.by_group.shape[1] * LANES
    at_a, at_b = (first_group + drawn[first]) * stride, (first_group + drawn[first + 1]) * stride
    at_c, at_d = (first_group + drawn[first + 2]) * stride, (first_group + drawn[first + 3]) * stride
    a = b = c = d = (spread(0.0), spread(0.0))
    for at in range(unsigned(node.start), unsigned(node.end)):
        strip, bits = splitter.entries[at] >> HALF, spread(splitter.entries[at])
        weights = spread(splitter.strip_weights[strip, 0]), spread(splitter.strip_weights[strip, 1])
        word_at = signed(strip >> 2) * LANES
        a = _tally(a, load(splitter.by_group, at_a + word_at) & bits, weights)
        b = _tally(b, load(splitter.by_group, at_b + word_at) & bits, weights)
        c = _tally(c, load(splitter.by_group, at_c + word_at) & bits, weights)
        d = _tally(d, load(splitter.by_group, at_d + word_at) & bits, weights)
    return a, b, c, d


@part
def _tally(totals: Any, bits: Any, weights: Any) -> Any:
    rows = count_bits(bits)
    return add_product(totals[0], rows, weights[0]), add_product(totals[1], rows, weights[1])


@part
def divide(splitter: Splitter, node: Node, group: int, winner: int) -> tuple[Node, Node]:
    """The right child's entries overwrite the node's, and the left child's follow them."""
    index, lane = winner >> 4, unsigned(winner & 15)
    first_word = unsigned(group * splitter.by_group.shape[1] * LANES) + lane
    outcomes = splitter.by_group.flat
    left_end, right_end = unsigned(node.end), unsigned(node.start)
    signature = unsigned(0)
    for at in range(unsigned(node.start), unsigned(node.end)):
        entry = splitter.entries[at]
        strip = entry >> HALF
        left = entry & unsigned(outcomes[first_word + (strip >> unsigned(2)) * unsigned(LANES)])
        signature += left * splitter.strip_salts[strip]
        # Write always and advance conditionally: a branch here could not be predicted.
        splitter.entries[left_end], splitter.entries[right_end] = entry & HIGH_HALF | left, entry ^ left
        left_end += unsigned(left != 0)
        right_end += unsigned(np.uint32(entry ^ left) != 0)
    weight = signed(splitter.left_weights[index, 0, lane])
    positive = signed(splitter.left_weights[index, 1, lane])
    return (
        Node(node.end, signed(left_end), weight, positive, signed(signature)),
        Node(
            node.start,
            signed(right_end),
            node.weight - weight,
            node.positive - positive,
            node.signature - signed(signature),
        ),
    )
