"""Growing trees, whether from scratch, or with rows added, changed or omitted.

A row's count and class follow from (tree, row) and a node's columns from (tree, path), so a subtree
is a function of its path and its rows. Where an earlier forest has the same rows at the same path,
its subtree is copied, and the result is still the forest that a fit from scratch would give.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.learners.forest.candidates import VARIANTS
from alp_gym.learners.forest.counting import Counter
from alp_gym.learners.forest.hashing import below, derive, top_bits
from alp_gym.learners.forest.nodes import Node, Nodes, commonest_class, first_class, one_row_each, root
from alp_gym.learners.forest.outcomes import Bits
from alp_gym.learners.forest.splitting import NO_SPLIT, best_test, divide
from alp_gym.support.jit import kernel, part, signed, unsigned
from alp_gym.support.lanes import LANES, load, prefetch, store

TEST, LEFT, RIGHT = range(3)
MAX_DEPTH = 128
BRANCH_FIELDS = 12


class Trees(NamedTuple):
    """Each tree's splits in pre-order. Leaves take no room."""

    starts: NDArray[np.int64]
    """Tree t is splits `starts[t]` up to `starts[t + 1]`."""
    splits: NDArray[np.int32]
    """Splits × (TEST, LEFT, RIGHT). A child is `~class` for a leaf, or how many splits further on it is."""
    signatures: NDArray[np.int64]


class Rules(NamedTuple):
    tree_keys: NDArray[np.uint64]
    column_draws: NDArray[np.int32]
    """Many random draws of columns, of which a node's key picks one."""
    min_rows: int
    max_depth: int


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
    rules: Rules,
    counter: Counter,
    nodes: Nodes,
    bags: Bits,
    omitted: Bits,
    earlier: Trees,
    trees: Trees,
    waiting: NDArray[np.int64],
) -> None:
    """Fills `trees`, from the rows in `bags` less those `omitted`."""
    n_trees = len(rules.tree_keys)
    columns = len(counter.by_group) // VARIANTS
    for tree in range(n_trees):
        node = root(nodes, bags, tree, omitted)
        branch = Branch(signed(rules.tree_keys[tree]), 0, earlier.starts[tree], earlier.starts[tree + 1])
        # Neighbouring trees share a variant, which keeps its outcomes in the cache.
        first_group = tree * VARIANTS // n_trees * columns
        end = _grow_tree(
            rules, counter, nodes, first_group, node, branch, earlier, trees, trees.starts[tree], waiting
        )
        trees.starts[tree + 1] = end


@part
def _grow_tree(
    rules: Rules,
    counter: Counter,
    nodes: Nodes,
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
            if not node.is_by_row and node.weight < counter.by_row_below:
                node = one_row_each(nodes, node)
            drawn = rules.column_draws[_draw(rules, branch)]
            left_branch, right_branch = _children(branch, earlier)
            prefetch(rules.column_draws[_draw(rules, left_branch)], 0)
            prefetch(rules.column_draws[_draw(rules, right_branch)], 0)
            winner = best_test(counter, nodes, node, drawn, first_group, branch.key & 15)
            if winner == NO_SPLIT or not _may_split(rules, node, branch):
                # As in R, a node that none of its drawn columns divides is a leaf.
                leaf = ~commonest_class(nodes, node, top_bits(branch.key))
                _write(trees, split, 0, leaf, leaf)
            else:
                group = first_group + drawn[winner >> 4]
                left, right = divide(counter, nodes, node, group, winner)
                grow_left = _may_split(rules, left, left_branch)
                left_leaf, right_leaf = (
                    _leaf(rules, nodes, left, left_branch),
                    _leaf(rules, nodes, right, right_branch),
                )
                _write(trees, split, group * LANES + (winner & 15), 1 if grow_left else left_leaf, right_leaf)
                _push(waiting[n_waiting], right, right_branch, split)
                n_waiting += _may_split(rules, right, right_branch)
                if grow_left:
                    node, branch = left, left_branch
                    continue
        if n_waiting == 0:
            return at
        n_waiting -= 1
        node, branch, parent = _pop(waiting[n_waiting])
        trees.splits[parent, RIGHT] = at - parent


@part
def _draw(rules: Rules, branch: Branch) -> int:
    return unsigned(below(branch.key, len(rules.column_draws)))


@part
def _may_split(rules: Rules, node: Node, branch: Branch) -> bool:
    return _is_mixed(node) & (node.weight > rules.min_rows) & (branch.depth < rules.max_depth)


@part
def _is_mixed(node: Node) -> bool:
    return node.totals_end - node.totals_start > 1


@part
def _leaf(rules: Rules, nodes: Nodes, node: Node, branch: Branch) -> int:
    """The node as a leaf, or anything if it will be split. Few leaves are mixed, so the branch is cheap."""
    if _is_mixed(node) & ~_may_split(rules, node, branch):
        return ~commonest_class(nodes, node, top_bits(branch.key))
    return ~first_class(nodes, node)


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
    fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6] = node
    fields[7], fields[8], fields[9], fields[10] = branch
    fields[11] = parent


@part
def _pop(fields: NDArray[np.int64]) -> tuple[Node, Branch, int]:
    node = Node(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], fields[6])
    return node, Branch(fields[7], fields[8], fields[9], fields[10]), fields[11]
