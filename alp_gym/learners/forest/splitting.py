"""Finding a node's best test and dividing its rows.

A node's rows are a run of *entries*, each a strip and the bits of it that reach the node. A large
node thus handles 32 rows at a time, and a small one little more than its few rows.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.jit import part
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

COLUMNS_AT_ONCE = 4
# The low bits of a Gini gain give way to a tag, so that one maximum finds the gain and its test.
TAG_MASK = 0xFFF
MAX_DRAWN_COLUMNS = (TAG_MASK + 1) // LANES
NO_SPLIT = -1


class Splitter(NamedTuple):
    by_group: Bits
    strip_weights: NDArray[np.float32]
    strip_salts: NDArray[np.uint64]
    strips: NDArray[np.uint32]
    """With `bits`, the entries of every node that waits to be grown."""
    bits: Bits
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
    for entry in range(np.uint64(node.start), np.uint64(node.end)):
        strip, bits = splitter.strips[entry], spread(splitter.bits[entry])
        weights = spread(splitter.strip_weights[strip, 0]), spread(splitter.strip_weights[strip, 1])
        word_at = np.int64(strip >> 2) * LANES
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
    index, lane = winner >> 4, np.uint64(winner & 15)
    one = np.uint64(1)
    left_end, right_end = np.uint64(node.end), np.uint64(node.start)
    signature = np.uint64(0)
    for entry in range(np.uint64(node.start), np.uint64(node.end)):
        strip, bits = splitter.strips[entry], splitter.bits[entry]
        left = np.uint32(bits & splitter.by_group[np.uint64(group), np.uint32(strip >> 2), lane])
        signature += np.uint64(left) * splitter.strip_salts[strip]
        # Write always and advance conditionally: a branch here could not be predicted.
        splitter.strips[left_end], splitter.bits[left_end] = strip, left
        splitter.strips[right_end], splitter.bits[right_end] = strip, bits ^ left
        left_end += one * np.uint64(left != 0)
        right_end += one * np.uint64(left != bits)
    weight = np.int64(splitter.left_weights[index, 0, lane])
    positive = np.int64(splitter.left_weights[index, 1, lane])
    return (
        Node(node.end, np.int64(left_end), weight, positive, np.int64(signature)),
        Node(
            node.start,
            np.int64(right_end),
            node.weight - weight,
            node.positive - positive,
            node.signature - np.int64(signature),
        ),
    )
