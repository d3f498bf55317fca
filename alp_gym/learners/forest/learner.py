"""The forest behind the learner interface."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats, Items, Labels, Rows
from alp_gym.learners.base import Learner
from alp_gym.learners.forest.bags import class_digits
from alp_gym.learners.forest.candidates import fit_candidates
from alp_gym.learners.forest.counting import COLUMNS_AT_ONCE, new_counter
from alp_gym.learners.forest.growing import BRANCH_FIELDS, MAX_DEPTH, Rules, Trees, empty_trees, grow
from alp_gym.learners.forest.hashing import below, derive
from alp_gym.learners.forest.nodes import new_nodes
from alp_gym.learners.forest.outcomes import BLOCK_SLOTS, WORD_SLOTS, Bits, blocks_for, outcomes_by_test
from alp_gym.learners.forest.sample import Sample
from alp_gym.learners.forest.tally import vote_shares
from alp_gym.learners.forest.voting import LEAVES, Scratch, new_scratch, revote
from alp_gym.learners.training_set import TrainingSet
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.jit import kernel
from alp_gym.support.lanes import LANES, aligned_zeros
from alp_gym.support.seeding import stream

MAX_COLUMNS = 20_000
MAX_TREES = 10_000
COLUMN_DRAWS = 1024


@dataclass
class Ballots:
    """Each tree's votes (blocks × trees × digits × lanes), as of the fit that `fit` stands for."""

    votes: Bits
    fit: object = None


@dataclass
class Prepared:
    by_test: Bits
    n_items: int
    ballots: Ballots


class ForestLearner(Learner):
    """R's `randomForest`: bootstrap, ⌊√columns⌋ columns per node, Gini, and one vote per tree.

    A node whose bootstrap weight is at most `min_rows` is not split.
    """

    _max_depth = MAX_DEPTH
    _trees: Trees
    _earlier: Trees
    _scratch: Scratch
    _ballots: Ballots

    def __init__(
        self, items: Items, seed: int, n_classes: int = 2, trees: int = 100, min_rows: int = 1
    ) -> None:
        columns = len(items.categorical)
        if not 1 <= columns <= MAX_COLUMNS:
            raise InputError(f'the forest takes 1 to {MAX_COLUMNS:,} columns, not {columns:,}; try "linear"')
        rng = stream(seed, "forest")
        self._items, self.n_classes = items, n_classes
        self._candidates = fit_candidates(items, int(rng.integers(2**63)))
        draws = self._column_draws(columns, int(rng.integers(2**63)))
        tree_keys = rng.integers(2**64, size=whole_number(trees, "trees", 1, MAX_TREES), dtype=np.uint64)
        self._rules = Rules(tree_keys, draws, whole_number(min_rows, "min_rows", 1), self._max_depth)
        self._no_trees = empty_trees(len(tree_keys))
        self._start_afresh()

    def fit(self, rows: Rows, labels: Labels | Floats, weights: Floats | None = None) -> None:
        training = TrainingSet.checked(rows, labels, weights, self.n_classes)
        if not self._sample.suits(training):
            self._start_afresh()
        new_slots = self._sample.update(training)
        self._trees, self._earlier = self._grow(self._sample.unused, self._trees, self._earlier), self._trees
        self._fit, self._earlier_fit = object(), self._fit
        if len(self._scratch.votes) < LEAVES + len(training) + 1:
            self._scratch = new_scratch(2 * len(training) + 1, class_digits(self.n_classes))
        self._settled_blocks = (
            int(new_slots.min(initial=len(self._ballots.votes) * BLOCK_SLOTS)) // BLOCK_SLOTS
        )
        self._can_learn = training.can_teach()

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin._start_afresh()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Without the earlier forest and the spare room, which are most of the memory."""
        starts, splits, signatures = self._trees
        trees = Trees(starts, splits[: starts[-1] + LANES], signatures[: starts[-1] + LANES])
        return vars(self) | {"_trees": trees, "_earlier": self._no_trees, "_earlier_fit": object()}

    def prepare(self, items: Items) -> Prepared:
        by_test = outcomes_by_test(self._candidates, items)
        return Prepared(by_test, len(items), Ballots(self._blank_votes(len(by_test))))

    def score(self, prepared: Prepared) -> Floats:
        if not self._can_learn:
            return self._even_scores(prepared.n_items)
        self._update(prepared.ballots, prepared.by_test, len(prepared.by_test))
        return vote_shares(prepared.ballots.votes, self.n_classes)[: prepared.n_items]

    def held_out_scores(self) -> Floats:
        """Out of bag: no second fit."""
        sample = self._sample
        if not self._can_learn:
            return self._even_scores(len(sample.slots))
        by_test = sample.outcomes.by_test[: blocks_for(sample.words * WORD_SLOTS)]
        if len(self._ballots.votes) < len(by_test):
            new_votes = self._blank_votes(len(by_test) - len(self._ballots.votes))
            self._ballots.votes = np.concatenate([self._ballots.votes, new_votes])
        self._update(self._ballots, by_test, self._settled_blocks)
        return vote_shares(self._ballots.votes, self.n_classes, sample.bags)[sample.slots]

    def refit_scores(
        self, left_out: Rows, omissions: Sequence[Rows], prepared: Prepared | None = None
    ) -> Floats:
        sample = self._sample
        if prepared is None:
            prepared = self.prepare(self._items.take(sample.training.rows[left_out]))
        scores = self._even_scores(len(omissions), prepared.n_items)
        left_out_bits = sample.unused | sample.bits(left_out)
        base = self._grow(left_out_bits, self._trees, empty_trees(0))
        scratch = new_scratch(len(sample.slots) + 1, class_digits(self.n_classes))
        base_votes = self._blank_votes(len(prepared.by_test))
        revote(base, self._no_trees, prepared.by_test, base_votes, scratch)
        trees = empty_trees(0)
        for index, omission in enumerate(omissions):
            if sample.training.without(left_out, omission).can_teach():
                votes = base_votes.copy()
                if len(omission):
                    trees = self._grow(left_out_bits | sample.bits(omission), base, trees)
                    revote(trees, base, prepared.by_test, votes, scratch)
                scores[index] = vote_shares(votes, self.n_classes)[: prepared.n_items]
        return scores

    def _column_draws(self, columns: int, key: int) -> NDArray[np.int32]:
        per_node = math.isqrt(columns)
        draws = np.empty((COLUMN_DRAWS, -(-per_node // COLUMNS_AT_ONCE) * COLUMNS_AT_ONCE), np.int32)
        _draw_columns(key, np.arange(columns), per_node, draws)
        return draws

    def _start_afresh(self) -> None:
        self._sample = Sample(self._items, self._candidates, self._rules.tree_keys, self.n_classes)
        self._trees = self._earlier = self._no_trees
        self._fit, self._earlier_fit = object(), object()
        self._ballots = Ballots(self._blank_votes(0))
        self._scratch = new_scratch(0, class_digits(self.n_classes))
        self._settled_blocks = 0
        self._can_learn = False

    def _blank_votes(self, blocks: int) -> Bits:
        return aligned_zeros((blocks, len(self._rules.tree_keys), class_digits(self.n_classes), LANES))

    def _update(self, ballots: Ballots, by_test: Bits, settled_blocks: int) -> None:
        """The first `settled_blocks` hold the same rows as at the fit before, so may keep their votes."""
        if ballots.fit is not self._fit:
            kept = settled_blocks if ballots.fit is self._earlier_fit else 0
            if kept:
                revote(self._trees, self._earlier, by_test[:kept], ballots.votes[:kept], self._scratch)
            if kept < len(by_test):
                revote(self._trees, self._no_trees, by_test[kept:], ballots.votes[kept:], self._scratch)
            ballots.fit = self._fit

    def _grow(self, omitted: Bits, earlier: Trees, room: Trees) -> Trees:
        """A forest without the `omitted` slots, written into `room` if that is large enough."""
        sample, n_trees = self._sample, len(self._rules.tree_keys)
        # A tree has no more splits than rows. Memory that is never touched costs nothing.
        most_splits = n_trees * (len(sample.slots) + 1) + LANES
        trees = room if len(room.splits) >= most_splits else empty_trees(n_trees, 2 * most_splits)
        nodes = new_nodes(len(sample.slots), sample.words, self.n_classes, MAX_DEPTH)
        counter = new_counter(
            sample.outcomes, len(sample.slots), self.n_classes, self._rules.column_draws.shape[1]
        )
        waiting = np.empty((MAX_DEPTH + 1, BRANCH_FIELDS), np.int64)
        grow(self._rules, counter, nodes, sample.bags, omitted, earlier, trees, waiting)
        return trees


@kernel
def _draw_columns(key: int, columns: Rows, per_node: int, draws: NDArray[np.int32]) -> None:
    """Each row of `draws` gets distinct columns, and repeats one of them as padding."""
    for draw in range(len(draws)):
        for index in range(per_node):
            other = index + below(derive(key, draw * per_node + index), len(columns) - index)
            columns[index], columns[other] = columns[other], columns[index]
        for index in range(draws.shape[1]):
            draws[draw, index] = columns[min(index, per_node - 1)]
