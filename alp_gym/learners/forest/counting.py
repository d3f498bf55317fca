"""Counting the weight of each class that each test of four columns sends left."""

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
    weighted_bit_counts,
    where_bits,
    widen_for,
)

COLUMNS_AT_ONCE = 4
# A bootstrap sample of fewer rows weighs less than 2¹⁶, and 16-bit sums are quicker.
SHORT_SUMS_BELOW_ROWS = 60_000
# Up to about so many cells, the processor's cache holds a variant's part of `by_group`.
CACHED_CELLS = 4_000_000

Columns = NDArray[np.int32]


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
def count_left(counter: Counter, nodes: Nodes, node: Node, drawn: Columns, first_group: int) -> None:
    """Fills `left_weights`. Up to eight columns fit the registers, and so share a pass over the entries."""
    first = 0
    while first < len(drawn):
        is_double = first + COLUMNS_AT_ONCE < len(drawn) and not node.is_by_row
        last = first + is_double * COLUMNS_AT_ONCE
        is_padded = drawn[unsigned(last + 3)] == drawn[unsigned(last + 2)]
        work = counter, nodes, node, drawn, first, first_group
        # As constants, the three flags compile to a loop for each case, with no branch in it.
        if node.is_by_row:
            _count_pass(*work, True, False, False)
        elif is_double and is_padded:
            _count_pass(*work, False, True, True)
        elif is_double:
            _count_pass(*work, False, True, False)
        elif is_padded:
            _count_pass(*work, False, False, True)
        else:
            _count_pass(*work, False, False, False)
        first = last + COLUMNS_AT_ONCE


@part
def _count_pass(
    counter: Counter,
    nodes: Nodes,
    node: Node,
    drawn: Columns,
    first: int,
    first_group: int,
    is_by_row: bool,
    is_double: bool,
    is_padded: bool,
) -> None:
    last = first + is_double * COLUMNS_AT_ONCE
    firsts, lasts = _four_from(drawn, first), _four_from(drawn, last)
    first_left = last_left = no_weight(counter)
    at = node.start
    while at < node.end:
        entry, at = nodes.entries[unsigned(at)], at + 1
        label, rows = signed(entry.label), (signed(entry.first_slot), entry.bits, entry.weight)
        if is_double:
            first_left = _add(
                counter, first_left, _strip_left(counter, rows, first_group, firsts, False), label, first
            )
        if is_by_row:
            more = _row_left(counter, rows, first_group, lasts)
        else:
            more = _strip_left(counter, rows, first_group, lasts, is_padded)
        last_left = _add(counter, last_left, more, label, last)


@part
def _four_from(drawn: Columns, first: int) -> Any:
    return (
        drawn[unsigned(first)],
        drawn[unsigned(first + 1)],
        drawn[unsigned(first + 2)],
        drawn[unsigned(first + 3)],
    )


@part
def _add(counter: Counter, left: Any, more: Any, label: int, first: int) -> Any:
    """It stores after every entry, since a branch on a class's last one could not be predicted."""
    left = left + widen_for(counter.left_weights, more)
    store(counter.left_weights, place_of(counter, label, first), left)
    return left


@part
def _strip_left(counter: Counter, rows: Any, first_group: int, columns: Any, is_padded: bool) -> Any:
    (first_slot, bits, weight), by_group = rows, counter.by_group
    stride = by_group.shape[1] * LANES
    at = first_group * stride + first_slot
    a, b = load(by_group, at + columns[0] * stride), load(by_group, at + columns[1] * stride)
    c = load(by_group, at + columns[2] * stride)
    d = spread(np.uint16(0)) if is_padded else load(by_group, at + columns[3] * stride)
    return weighted_bit_counts(join(a, b, c, d), bits, weight)


@part
def _row_left(counter: Counter, rows: Any, first_group: int, columns: Any) -> Any:
    first_slot, bits, count = rows
    codes = counter.codes[unsigned(first_slot + lowest_bit(signed(bits)))]
    lanes_left, weight = counter.lanes_left, spread(np.uint16(count))
    return join(
        where_bits(lanes_left[unsigned(first_group + columns[0]), codes[unsigned(columns[0])]], weight),
        where_bits(lanes_left[unsigned(first_group + columns[1]), codes[unsigned(columns[1])]], weight),
        where_bits(lanes_left[unsigned(first_group + columns[2]), codes[unsigned(columns[2])]], weight),
        where_bits(lanes_left[unsigned(first_group + columns[3]), codes[unsigned(columns[3])]], weight),
    )
