"""The rows of the nodes that wait to be grown.

A node's rows are a run of *entries*, in order of class. An entry is those rows of one word that have
one class and one binary digit of their count, so a large node handles up to 32 rows at a time, and a
small one little more than its few rows. From its highest bits down an entry holds the word, the
class, the plane of that digit, and 32 bits for the rows.

A node also has a run of *totals*, one for each class in it: the class in the high half, and its
weight in the low.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.bags import PLANES
from alp_gym.learners.forest.hashing import derive
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.support.jit import part, signed, unsigned
from alp_gym.support.lanes import popcount

LOW_HALF = 0xFFFFFFFF
PLANE_SHIFT, CLASS_SHIFT, WORD_SHIFT = 32, 34, 41
CLASS_MASK = 0x7F


class Nodes(NamedTuple):
    entries: NDArray[np.int64]
    totals: NDArray[np.int64]
    by_class: NDArray[np.int64]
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


def new_nodes(rows: int, words: int, n_classes: int, depth: int) -> Nodes:
    """Memory that is never touched costs nothing."""
    return Nodes(
        np.empty((depth + 2) * PLANES * min(rows, words * n_classes) + 1, np.int64),
        np.empty((depth + 2) * n_classes + 1, np.int64),
        np.empty((n_classes, PLANES * words + 1), np.int64),
        np.empty(n_classes, np.int64),
    )


@part
def word_of(entry: int) -> int:
    return entry >> WORD_SHIFT


@part
def class_of(entry: int) -> int:
    return entry >> CLASS_SHIFT & CLASS_MASK


@part
def plane_of(entry: int) -> int:
    return entry >> PLANE_SHIFT & 3


@part
def salt_of(entry: int) -> int:
    """An entry's signature is its rows' bits times this, so that those of its parts add up."""
    return signed(derive(0, entry >> PLANE_SHIFT)) | 1


@part
def root(nodes: Nodes, bags: Bits, tree: int, omitted: Bits) -> Node:
    _sort_by_class(nodes, bags, tree, omitted)
    end = n_totals = weight = signature = 0
    for label in range(len(nodes.by_class)):
        class_weight = 0
        for entry in nodes.by_class[label, : nodes.class_lengths[label]]:
            nodes.entries[unsigned(end)] = entry
            end += 1
            class_weight += popcount(entry & LOW_HALF) << plane_of(entry)
            signature += (entry & LOW_HALF) * salt_of(entry)
        nodes.totals[n_totals] = label << 32 | class_weight
        n_totals += class_weight > 0
        weight += class_weight
    return Node(0, end, 0, n_totals, weight, signature)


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
                bits = signed(bags[word, plane, tree]) & members
                entry = word << WORD_SHIFT | label << CLASS_SHIFT | plane << PLANE_SHIFT | bits
                nodes.by_class[unsigned(label), unsigned(length)] = entry
                length += bits != 0
            nodes.class_lengths[unsigned(label)] = length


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
