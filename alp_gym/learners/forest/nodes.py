"""The rows of the nodes that wait to be grown.

A node's rows are a run of *entries*, in order of class. An entry is those rows of one strip that have
one class and one binary digit of their count, so a large node handles up to 16 rows at a time.

A node also has a run of *totals*, one for each class in it: the class in the high half, and its
weight in the low.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.bags import PLANES
from alp_gym.learners.forest.hashing import LOW_HALF, derive
from alp_gym.learners.forest.outcomes import STRIP_SLOTS, Bits
from alp_gym.support.jit import part, signed, unsigned
from alp_gym.support.lanes import popcount, store_record

CLASS_MASK = 0x7F
ROOM = 5
"""For entries, as a multiple of the most that one node can have. `close_gap` keeps them within it."""
ENTRY = np.dtype(
    [
        # An entry's signature is its bits times its salt, so that the signatures of its parts add up.
        ("salt", np.int64),
        ("first_slot", np.uint32),
        ("bits", np.uint16),
        ("weight", np.uint8),
        ("label", np.uint8),
    ],
    align=True,
)


class Nodes(NamedTuple):
    entries: NDArray[np.void]
    totals: NDArray[np.int64]
    by_class: NDArray[np.void]
    """Classes × room for entries, in which a root's are sorted."""
    class_lengths: NDArray[np.int64]


class Node(NamedTuple):
    start: int
    end: int
    totals_start: int
    totals_end: int
    weight: int
    signature: int
    """A hash of the rows with their counts and classes: the sum of its entries' signatures."""
    is_by_row: int
    """Whether each entry holds one row."""


def new_nodes(rows: int, words: int, n_classes: int, depth: int) -> Nodes:
    """Memory that is never touched costs nothing."""
    return Nodes(
        np.empty(ROOM * (PLANES * rows + 1), ENTRY),
        np.empty((depth + 2) * n_classes + 1, np.int64),
        np.empty((n_classes, 2 * PLANES * words + 1), ENTRY),
        np.empty(n_classes, np.int64),
    )


@part
def root(nodes: Nodes, bags: Bits, tree: int, omitted: Bits) -> Node:
    _sort_by_class(nodes, bags, tree, omitted)
    end = n_totals = weight = signature = 0
    for label in range(len(nodes.by_class)):
        class_weight = 0
        for entry in nodes.by_class[label, : nodes.class_lengths[label]]:
            name = signed(entry.first_slot) << 16 | label << 8 | signed(entry.weight)
            salt = signed(derive(0, name) | unsigned(1))
            store_record(nodes.entries, end, entry)
            nodes.entries[unsigned(end)]["salt"] = salt
            end += 1
            class_weight += popcount(signed(entry.bits)) * signed(entry.weight)
            signature += signed(entry.bits) * salt
        nodes.totals[n_totals] = label << 32 | class_weight
        n_totals += class_weight > 0
        weight += class_weight
    return Node(0, end, 0, n_totals, weight, signature, 0)


@part
def _sort_by_class(nodes: Nodes, bags: Bits, tree: int, omitted: Bits) -> None:
    nodes.class_lengths[:] = 0
    for word in range(len(omitted)):
        unsorted = 0
        for plane in range(PLANES):
            unsorted |= signed(bags[word, plane, tree] & ~omitted[word])
        while unsorted:
            label, members, first = 0, unsorted, unsorted & -unsorted
            for plane in range(PLANES, bags.shape[1]):
                digits = signed(bags[word, plane, tree])
                digit = signed(digits & first != 0)
                label |= digit << (plane - PLANES)
                members &= digits ^ (digit - 1)
            unsorted ^= members
            length = nodes.class_lengths[unsigned(label)]
            for plane in range(PLANES):
                for half in range(2):
                    bits = np.uint16((signed(bags[word, plane, tree]) & members) >> STRIP_SLOTS * half)
                    entry = nodes.by_class[unsigned(label), unsigned(length)]
                    entry.first_slot, entry.bits = (2 * word + half) * STRIP_SLOTS, bits
                    entry.weight, entry.label = 1 << plane, label
                    length += bits != 0
            nodes.class_lengths[unsigned(label)] = length


@part
def put(nodes: Nodes, at: int, entry: Any, bits: int) -> None:
    store_record(nodes.entries, at, entry)
    nodes.entries[unsigned(at)]["bits"] = bits


@part
def close_gap(nodes: Nodes, start: int, end: int, to: int) -> tuple[int, int]:
    """Moves a run of entries down, once the gaps below would otherwise use up the room."""
    if ROOM * start < len(nodes.entries):
        return start, end
    for offset in range(end - start):
        store_record(nodes.entries, to + offset, nodes.entries[unsigned(start + offset)])
    return to, to + end - start


@part
def one_row_each(nodes: Nodes, node: Node) -> Node:
    """The same node with an entry for each row. They follow its old ones, where nothing waits."""
    end = node.end
    for entry in nodes.entries[node.start : node.end]:
        bits = signed(entry.bits)
        while bits:
            put(nodes, end, entry, bits & -bits)
            bits &= bits - 1
            end += 1
    return Node(node.end, end, node.totals_start, node.totals_end, node.weight, node.signature, 1)


@part
def first_class(nodes: Nodes, node: Node) -> int:
    return nodes.totals[unsigned(node.totals_start)] >> 32


@part
def commonest_class(nodes: Nodes, node: Node, random_bits: int) -> int:
    """`random_bits` settle a tie, also that of all classes in an empty node."""
    best, commonest = 0, random_bits % len(nodes.by_class)
    for total in nodes.totals[node.totals_start : node.totals_end]:
        rank = (total & LOW_HALF) << 8 | (total >> 32 ^ ~random_bits) & CLASS_MASK
        if rank > best:
            best, commonest = rank, total >> 32
    return commonest
