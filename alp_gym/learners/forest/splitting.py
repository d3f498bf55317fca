"""Finding a node's best test and dividing its rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.counting import COLUMNS_AT_ONCE, Counter, count_left, no_weight, place_of
from alp_gym.learners.forest.hashing import LOW_HALF
from alp_gym.learners.forest.nodes import Node, Nodes, close_gap, first_class, put
from alp_gym.support.jit import part, signed, unsigned
from alp_gym.support.lanes import (
    LANES,
    float_bits,
    largest,
    less,
    load_four,
    numbered_from,
    spread_four,
    to_floats,
)

# The low bits of a Gini gain give way to a tag, so that one maximum finds the gain and its test.
GAIN_MASK = ~0xFFF
NO_SPLIT = -1


@part
def best_test(
    counter: Counter, nodes: Nodes, node: Node, drawn: NDArray[np.int32], first_group: int, tie_break: int
) -> int:
    """`index into drawn * LANES + lane` of the test with the best Gini gain, or NO_SPLIT."""
    if not node.weight:
        return NO_SPLIT
    weight = spread_four(np.float32(node.weight))
    tags = numbered_from(spread_four(0)) ^ spread_four(tie_break)
    count_left(counter, nodes, node, drawn, first_group)
    last_class = signed(nodes.entries[unsigned(node.end - 1)].label)
    winner, best = NO_SPLIT, 0
    for first in range(0, len(drawn), COLUMNS_AT_ONCE):
        left = to_floats(load_four(counter.left_weights, place_of(counter, last_class, first)))
        sides = left * (weight - left)
        gain = float_bits(_imbalance(counter, nodes, node, first, left) / sides)
        # A test that divides the rows ranks above 0 even if it gains nothing, as in R.
        ranks = (gain & spread_four(GAIN_MASK)) - spread_four(GAIN_MASK) | tags
        rank = signed(largest(ranks & less(spread_four(0.0), sides)))
        # A tie goes to the later column.
        is_best = rank > best
        winner = first * LANES + (rank & ~GAIN_MASK ^ tie_break) if is_best else winner
        best = max(best, (rank & GAIN_MASK) - 1)
    return winner


@part
def _imbalance(counter: Counter, nodes: Nodes, node: Node, first: int, left: Any) -> Any:
    """For four columns, the sum over classes of (left of class × all − all of class × left)².

    Over the product of the two sides' weights, that is in proportion to the Gini gain.
    """
    weight = spread_four(np.float32(node.weight))
    start, before, squares = node.totals_start, no_weight(counter), spread_four(0.0)
    if node.totals_end - start == 2:
        # Of two classes, each has the same imbalance as the other.
        before = load_four(counter.left_weights, place_of(counter, first_class(nodes, node), first))
        start += 1
    for at in range(unsigned(start), unsigned(node.totals_end)):
        total = nodes.totals[at]
        so_far = load_four(counter.left_weights, place_of(counter, total >> 32, first))
        imbalance = to_floats(so_far - before) * weight - spread_four(np.float32(total & LOW_HALF)) * left
        before, squares = so_far, squares + imbalance * imbalance
    return squares


@part
def divide(counter: Counter, nodes: Nodes, node: Node, group: int, winner: int) -> tuple[Node, Node]:
    """The right child's entries and totals overwrite the node's, and the left child's follow them."""
    first_strip = group * counter.by_group.shape[1] * LANES + (winner & 15)
    outcomes = counter.by_group.flat
    left_end, right_end, signature = node.end, node.start, 0
    at = node.start
    while at < node.end:
        entry, at = nodes.entries[unsigned(at)], at + 1
        left = signed(entry.bits & outcomes[unsigned(first_strip + signed(entry.first_slot))])
        right = signed(entry.bits) ^ left
        signature += left * entry.salt
        # Write always and advance conditionally: a branch here could not be predicted.
        put(nodes, left_end, entry, left)
        put(nodes, right_end, entry, right)
        left_end += left != 0
        right_end += right != 0
    left_start, left_end = close_gap(nodes, node.end, left_end, right_end)
    left_totals_end, right_totals_end, weight = _divide_totals(counter, nodes, node, winner)
    return (
        Node(left_start, left_end, node.totals_end, left_totals_end, weight, signature, node.is_by_row),
        Node(
            node.start,
            right_end,
            node.totals_start,
            right_totals_end,
            node.weight - weight,
            node.signature - signature,
            node.is_by_row,
        ),
    )


@part
def _divide_totals(counter: Counter, nodes: Nodes, node: Node, winner: int) -> tuple[int, int, int]:
    """Returns where the left and the right child's totals end, and the left child's weight."""
    first, lane = (winner >> 4) & -COLUMNS_AT_ONCE, winner & (COLUMNS_AT_ONCE * LANES - 1)
    left_end, right_end, weight = node.totals_end, node.totals_start, 0
    for at in range(unsigned(node.totals_start), unsigned(node.totals_end)):
        total = nodes.totals[at]
        left = (
            signed(counter.left_weights.flat[unsigned(place_of(counter, total >> 32, first) + lane)]) - weight
        )
        weight += left
        nodes.totals[unsigned(left_end)] = total & ~LOW_HALF | left
        nodes.totals[unsigned(right_end)] = total - left
        left_end += left != 0
        right_end += (total - left) & LOW_HALF != 0
    return left_end, right_end, weight
