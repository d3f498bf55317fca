"""Counting the weight of each class that each test of four columns sends left."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.nodes import Node, Nodes
from alp_gym.learners.forest.outcomes import STRIP_SLOTS, Codes, Outcomes, Strips
from alp_gym.support.jit import part, signed, unsigned
from alp_gym.support.lanes import (
    LANES,
    aligned_zeros,
    join,
    load,
    lowest_bit,
    spread,
    spread_four,
    store,
    to_floats,
    weighted_bit_counts,
    where_bits,
    widen_for,
)

COLUMNS_AT_ONCE = 4
# A bootstrap sample of fewer rows weighs less than 2¹⁶, and 16-bit sums are quicker.
SHORT_SUMS_BELOW_ROWS = 60_000
# Up to about so many cells, the processor's cache holds a variant's part of `by_group`.
CACHED_CELLS = 4_000_000


class Counter(NamedTuple):
    by_group: Strips
    codes: Codes
    lanes_left: Strips
    by_row_below: int
    """A lighter node reads its rows' codes one by one, which lie together in memory."""
    left_weights: NDArray[np.unsignedinteger]
    """What each test sends left of each class and those before it, for four drawn columns at a time."""


def new_counter(outcomes: Outcomes, rows: int, n_classes: int, drawn_columns: int) -> Counter:
    sums = np.uint16 if rows < SHORT_SUMS_BELOW_ROWS else np.uint32
    return Counter(
        outcomes.by_group,
        outcomes.codes,
        outcomes.candidates.lanes_left,
        rows // STRIP_SLOTS if rows * outcomes.codes.shape[1] > CACHED_CELLS else 0,
        aligned_zeros((drawn_columns // COLUMNS_AT_ONCE, n_classes, COLUMNS_AT_ONCE, LANES), sums),
    )


@part
def place_of(counter: Counter, label: int, first: int) -> int:
    """Where in `left_weights` a class's lanes for the four drawn columns from `first` on begin."""
    return (first * counter.left_weights.shape[1] + label * COLUMNS_AT_ONCE) * LANES


@part
def no_weight(counter: Counter) -> Any:
    return widen_for(counter.left_weights, spread_four(np.uint16(0)))


@part
def count_left(
    counter: Counter, nodes: Nodes, node: Node, drawn: NDArray[np.int32], first: int, first_group: int
) -> Any:
    """Fills `left_weights` for the drawn columns from `first` on, and returns their sums over classes."""
    columns = (
        drawn[unsigned(first)],
        drawn[unsigned(first + 1)],
        drawn[unsigned(first + 2)],
        drawn[unsigned(first + 3)],
    )
    left = no_weight(counter)
    at = node.start
    while at < node.end:
        entry, at = nodes.entries[unsigned(at)], at + 1
        if node.is_by_row:
            more = _row_left(counter, entry, first_group, columns)
        else:
            more = _strip_left(counter, entry, first_group, columns)
        left = left + widen_for(counter.left_weights, more)
        # After every entry, since a branch on a class's last one could not be predicted.
        store(counter.left_weights, place_of(counter, signed(entry.label), first), left)
    return to_floats(left)


@part
def _strip_left(counter: Counter, entry: Any, first_group: int, columns: Any) -> Any:
    by_group, stride = counter.by_group, counter.by_group.shape[1] * LANES
    at = first_group * stride + signed(entry.first_slot)
    a, b = load(by_group, at + columns[0] * stride), load(by_group, at + columns[1] * stride)
    c, d = load(by_group, at + columns[2] * stride), load(by_group, at + columns[3] * stride)
    if columns[3] == columns[2]:
        # Padding, which need not be counted.
        return weighted_bit_counts(join(a, b, c, spread(np.uint16(0))), entry.bits, entry.weight)
    return weighted_bit_counts(join(a, b, c, d), entry.bits, entry.weight)


@part
def _row_left(counter: Counter, entry: Any, first_group: int, columns: Any) -> Any:
    codes = counter.codes[unsigned(entry.first_slot + lowest_bit(signed(entry.bits)))]
    lanes_left, weight = counter.lanes_left, spread(np.uint16(entry.weight))
    return join(
        where_bits(lanes_left[unsigned(first_group + columns[0]), codes[unsigned(columns[0])]], weight),
        where_bits(lanes_left[unsigned(first_group + columns[1]), codes[unsigned(columns[1])]], weight),
        where_bits(lanes_left[unsigned(first_group + columns[2]), codes[unsigned(columns[2])]], weight),
        where_bits(lanes_left[unsigned(first_group + columns[3]), codes[unsigned(columns[3])]], weight),
    )
