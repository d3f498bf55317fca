"""Growing trees, whether from scratch, with rows added or with rows omitted.

A row's weight follows from (tree, row) and a node's columns from (tree, path), so a subtree is a
function of its path and its set of rows. Where an earlier forest has the same set at the same path,
its subtree is copied, and the result is still the forest that a fit from scratch would give.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.candidates import VARIANTS
from alp_gym.learners.forest.hashing import below, derive, top_bits
from alp_gym.learners.forest.lanes import LANES, load, popcount, store
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.learners.forest.sample import PLANES, STRIPS_PER_WORD
from alp_gym.learners.forest.splitting import NO_SPLIT, Node, Splitter, best_test, divide
from alp_gym.support.jit import kernel, part, signed

TEST, LEFT, RIGHT = range(3)
NEGATIVE_LEAF, POSITIVE_LEAF = -2, -1
MAX_DEPTH = 128
BRANCH_FIELDS = 10


class Trees(NamedTuple):
    """Each tree's splits in pre-order. Leaves take no room."""

    starts: NDArray[np.int64]
    """Tree t is splits `starts[t]` up to `starts[t + 1]`."""
    splits: NDArray[np.int32]
    """Splits × (TEST, LEFT, RIGHT). A child is a leaf's vote, or how many splits further on it is."""
    signatures: NDArray[np.int64]


class Recipe(NamedTuple):
    tree_keys: NDArray[np.uint64]
    column_draws: NDArray[np.int32]
    """Many random draws of columns, of which a node's key picks one."""
    min_rows: int


class Branch(NamedTuple):
    """A place in a tree, and the earlier forest's splits under the same place."""

    key: int
    depth: int
    earlier_start: int
    earlier_end: int


def empty_trees(n_trees: int, capacity: int = 0) -> Trees:
    return Trees(
        np.zeros(n_trees + 1, np.int64), np.empty((capacity, 3), np.int32), np.empty(capacity, np.int64)
    )


@kernel
def grow(
    recipe: Recipe,
    splitter: Splitter,
    bags: Bits,
    omitted: Bits,
    earlier: Trees,
    trees: Trees,
    waiting: NDArray[np.int64],
) -> None:
    """Fills `trees`, from the rows in `bags` less those `omitted`."""
    n_trees = len(recipe.tree_keys)
    columns = len(splitter.by_group) // VARIANTS
    for tree in range(n_trees):
        root = _root(splitter, bags[tree], omitted)
        branch = Branch(signed(recipe.tree_keys[tree]), 0, earlier.starts[tree], earlier.starts[tree + 1])
        # Neighbouring trees share a variant, which keeps its outcomes in the cache.
        first_group = tree * VARIANTS // n_trees * columns
        end = _grow_tree(
            recipe, splitter, first_group, root, branch, earlier, trees, trees.starts[tree], waiting
        )
        trees.starts[tree + 1] = end


@part
def _root(splitter: Splitter, bag: Bits, omitted: Bits) -> Node:
    end = weight = positive = signature = 0
    for word in range(len(omitted)):
        for plane in range(PLANES):
            strip, bits = word * STRIPS_PER_WORD + plane, signed(bag[plane, word] & ~omitted[word])
            splitter.entries[end] = strip << 32 | bits
            end += bits != 0
            weight += popcount(bits) << plane
            positive += popcount(bits) * signed(splitter.strip_weights[strip, 1])
            signature += bits * signed(splitter.strip_salts[strip])
    return Node(0, end, weight, positive, signature)


@part
def _grow_tree(
    recipe: Recipe,
    splitter: Splitter,
    first_group: int,
    node: Node,
    branch: Branch,
    earlier: Trees,
    trees: Trees,
    at: int,
    waiting: NDArray[np.int64],
) -> int:
    """Writes one tree from split `at` on, left side first. Returns where it ends."""
    n_waiting = 0
    while True:
        if (
            branch.earlier_start < branch.earlier_end
            and earlier.signatures[branch.earlier_start] == node.signature
        ):
            at = _copy(earlier, branch, trees, at)
        else:
            split, at = at, at + 1
            trees.signatures[split] = node.signature
            drawn = recipe.column_draws[below(branch.key, len(recipe.column_draws))]
            winner = best_test(splitter, node, drawn, first_group, branch.key & 15)
            if winner == NO_SPLIT or not _may_split(recipe, node, branch):
                # As in R, a node that none of its drawn columns divides is a leaf.
                _write(trees, split, 0, _vote(node, branch), _vote(node, branch))
            else:
                group = first_group + drawn[winner >> 4]
                left, right = divide(splitter, node, group, winner)
                left_branch, right_branch = _children(branch, earlier)
                grow_left = _may_split(recipe, left, left_branch)
                left_child = 1 if grow_left else _vote(left, left_branch)
                _write(trees, split, group * LANES + (winner & 15), left_child, _vote(right, right_branch))
                _push(waiting[n_waiting], right, right_branch, split)
                n_waiting += _may_split(recipe, right, right_branch)
                if grow_left:
                    node, branch = left, left_branch
                    continue
        if n_waiting == 0:
            return at
        n_waiting -= 1
        node, branch, parent = _pop(waiting[n_waiting])
        trees.splits[parent, RIGHT] = at - parent


@part
def _may_split(recipe: Recipe, node: Node, branch: Branch) -> bool:
    is_mixed = (node.positive > 0) & (node.positive < node.weight)
    return is_mixed & (node.weight > recipe.min_rows) & (branch.depth < MAX_DEPTH)


@part
def _vote(node: Node, branch: Branch) -> int:
    coin = top_bits(branch.key) & 1
    return NEGATIVE_LEAF + (2 * node.positive + coin > node.weight)


@part
def _children(branch: Branch, earlier: Trees) -> tuple[Branch, Branch]:
    left_start = right_start = end = branch.earlier_end
    if branch.earlier_start < end:
        left_start = branch.earlier_start + 1
        right = earlier.splits[branch.earlier_start, RIGHT]
        right_start = branch.earlier_start + right if right > 0 else end
    return (
        Branch(signed(derive(branch.key, 0)), branch.depth + 1, left_start, right_start),
        Branch(signed(derive(branch.key, 1)), branch.depth + 1, right_start, end),
    )


@part
def _write(trees: Trees, split: int, test: int, left: int, right: int) -> None:
    trees.splits[split, TEST], trees.splits[split, LEFT], trees.splits[split, RIGHT] = test, left, right


@part
def _copy(earlier: Trees, branch: Branch, trees: Trees, at: int) -> int:
    """Copies whole lanes, and so overshoots: both forests have spare room at the end."""
    count = branch.earlier_end - branch.earlier_start
    for offset in range(0, count, 8):
        source, target = branch.earlier_start + offset, at + offset
        store(trees.splits, 3 * target, load(earlier.splits, 3 * source))
        store(trees.splits, 3 * target + 8, load(earlier.splits, 3 * source + 8))
        store(trees.signatures, target, load(earlier.signatures, source))
    return at + count


@part
def _push(fields: NDArray[np.int64], node: Node, branch: Branch, parent: int) -> None:
    fields[0], fields[1], fields[2], fields[3], fields[4] = node
    fields[5], fields[6], fields[7], fields[8] = branch
    fields[9] = parent


@part
def _pop(fields: NDArray[np.int64]) -> tuple[Node, Branch, int]:
    node = Node(fields[0], fields[1], fields[2], fields[3], fields[4])
    return node, Branch(fields[5], fields[6], fields[7], fields[8]), fields[9]
