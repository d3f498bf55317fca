"""Finding a node's best test and dividing its rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.nodes import LOW_HALF, Node, Nodes, class_of, plane_of, salt_of, word_of
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.support.jit import part, signed, unsigned
from alp_gym.support.lanes import (
    LANES,
    count_bits,
    float_bits,
    largest,
    less,
    load,
    maximum,
    numbered_from,
    spread,
    store,
    to_floats,
)

COLUMNS_AT_ONCE = 4
# The low bits of a Gini gain give way to a tag, so that one maximum finds the gain and its test.
TAG_MASK = 0xFFF
TAGGED_COLUMNS = (TAG_MASK + 1) // LANES
NO_SPLIT = -1


class Splitter(NamedTuple):
    by_group: Bits
    left_weights: NDArray[np.int32]
    """Classes × drawn columns × lanes: what each test sends left of that class and those before it."""


@part
def best_test(
    splitter: Splitter, nodes: Nodes, node: Node, drawn: NDArray[np.int32], first_group: int, tie_break: int
) -> int:
    """`index into drawn * LANES + lane` of the test with the best Gini gain, or NO_SPLIT."""
    winner, best_rank = NO_SPLIT, 0
    for first in range(0, len(drawn), TAGGED_COLUMNS):
        columns = range(first, min(first + TAGGED_COLUMNS, len(drawn)), COLUMNS_AT_ONCE)
        rank = _best_rank(splitter, nodes, node, drawn, columns, first_group, tie_break)
        if rank > best_rank:
            winner, best_rank = first * LANES + (rank & TAG_MASK ^ tie_break), rank & ~TAG_MASK
    return winner


@part
def _best_rank(
    splitter: Splitter,
    nodes: Nodes,
    node: Node,
    drawn: NDArray[np.int32],
    columns: range,
    first_group: int,
    tie_break: int,
) -> int:
    weight = spread(np.float32(node.weight))
    lane_tags = numbered_from(spread(0)) ^ spread(tie_break)
    best = spread(0)
    for first in columns:
        left = _count_left(splitter, nodes, node, drawn, first, first_group)
        imbalances = _imbalances(splitter, nodes, node, first, left)
        for index in range(COLUMNS_AT_ONCE):
            sides = left[index] * (weight - left[index])
            gain = float_bits(imbalances[index] / sides)
            # A test that divides the rows ranks above 0 even if it gains nothing, as in R.
            ranked = (
                (gain | spread(TAG_MASK)) + spread(1 + (first + index) % TAGGED_COLUMNS * LANES)
            ) | lane_tags
            best = maximum(best, ranked & less(spread(0.0), sides))
    return largest(best)


@part
def _count_left(
    splitter: Splitter, nodes: Nodes, node: Node, drawn: NDArray[np.int32], first: int, first_group: int
) -> Any:
    """The weight that each test of four columns sends left, counted in one pass."""
    by_group, left_weights = splitter
    stride = by_group.shape[1] * LANES
    at_a, at_b = (first_group + drawn[first]) * stride, (first_group + drawn[first + 1]) * stride
    at_c, at_d = (first_group + drawn[first + 2]) * stride, (first_group + drawn[first + 3]) * stride
    a = b = c = d = spread(0)
    for at in range(unsigned(node.start), unsigned(node.end)):
        entry = nodes.entries[at]
        word_at, bits, plane = word_of(entry) * LANES, spread(entry), spread(plane_of(entry))
        a = a + (count_bits(load(by_group, at_a + word_at) & bits) << plane)
        b = b + (count_bits(load(by_group, at_b + word_at) & bits) << plane)
        c = c + (count_bits(load(by_group, at_c + word_at) & bits) << plane)
        d = d + (count_bits(load(by_group, at_d + word_at) & bits) << plane)
        # A class's last entry has the last word. A branch on that could not be predicted.
        class_at = (class_of(entry) * left_weights.shape[1] + first) * LANES
        store(left_weights, class_at, a)
        store(left_weights, class_at + LANES, b)
        store(left_weights, class_at + 2 * LANES, c)
        store(left_weights, class_at + 3 * LANES, d)
    return to_floats(a), to_floats(b), to_floats(c), to_floats(d)


@part
def _imbalances(splitter: Splitter, nodes: Nodes, node: Node, first: int, left: Any) -> Any:
    """For four columns, the sum over classes of (left of class × all − all of class × left)².

    Over the product of the two sides' weights, that is in proportion to the Gini gain.
    """
    weight = spread(np.float32(node.weight))
    a = b = c = d = (spread(0), spread(0.0))
    # Of two classes, each has the same imbalance as the other.
    first_counted = node.totals_start + (node.totals_end - node.totals_start == 2)
    for index in range(node.totals_start, node.totals_end):
        total = nodes.totals[unsigned(index)]
        at = ((total >> 32) * splitter.left_weights.shape[1] + first) * LANES
        weights = weight, spread(np.float32(total & LOW_HALF)), index >= first_counted
        a = _add_class(a, load(splitter.left_weights, at), left[0], weights)
        b = _add_class(b, load(splitter.left_weights, at + LANES), left[1], weights)
        c = _add_class(c, load(splitter.left_weights, at + 2 * LANES), left[2], weights)
        d = _add_class(d, load(splitter.left_weights, at + 3 * LANES), left[3], weights)
    return a[1], b[1], c[1], d[1]


@part
def _add_class(so_far: Any, left_with_class: Any, left: Any, weights: Any) -> Any:
    left_before, squares = so_far
    weight, class_weight, is_counted = weights
    if is_counted:
        imbalance = to_floats(left_with_class - left_before) * weight - class_weight * left
        squares = squares + imbalance * imbalance
    return left_with_class, squares


@part
def divide(splitter: Splitter, nodes: Nodes, node: Node, group: int, winner: int) -> tuple[Node, Node]:
    """The right child's entries and totals overwrite the node's, and the left child's follow them."""
    first_word = group * splitter.by_group.shape[1] * LANES + (winner & 15)
    outcomes = splitter.by_group.flat
    left_end, right_end, signature = node.end, node.start, 0
    for at in range(unsigned(node.start), unsigned(node.end)):
        entry = nodes.entries[at]
        left = entry & signed(outcomes[unsigned(first_word + word_of(entry) * LANES)])
        signature += left * salt_of(entry)
        # Write always and advance conditionally: a branch here could not be predicted.
        nodes.entries[unsigned(left_end)] = entry & ~LOW_HALF | left
        nodes.entries[unsigned(right_end)] = entry ^ left
        left_end += left != 0
        right_end += (entry ^ left) & LOW_HALF != 0
    left_totals_end, right_totals_end, weight = _divide_totals(splitter, nodes, node, winner)
    return (
        Node(node.end, left_end, node.totals_end, left_totals_end, weight, signature),
        Node(
            node.start,
            right_end,
            node.totals_start,
            right_totals_end,
            node.weight - weight,
            node.signature - signature,
        ),
    )


@part
def _divide_totals(splitter: Splitter, nodes: Nodes, node: Node, winner: int) -> tuple[int, int, int]:
    """Returns where the left and the right child's totals end, and the left child's weight."""
    left_end, right_end, weight = node.totals_end, node.totals_start, 0
    for at in range(unsigned(node.totals_start), unsigned(node.totals_end)):
        total = nodes.totals[at]
        left = splitter.left_weights[unsigned(total >> 32), unsigned(winner >> 4), winner & 15] - weight
        weight += left
        nodes.totals[unsigned(left_end)] = total & ~LOW_HALF | left
        nodes.totals[unsigned(right_end)] = total - left
        left_end += left != 0
        right_end += (total - left) & LOW_HALF != 0
    return left_end, right_end, weight
