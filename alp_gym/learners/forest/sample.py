"""The training rows, each in a slot that it keeps from one fit to the next."""

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Items, Labels, Rows
from alp_gym.learners.forest.bags import HARD, MAX_COUNT, PLANES, class_digits, draw
from alp_gym.learners.forest.candidates import Candidates
from alp_gym.learners.forest.outcomes import WORD_SLOTS, Bits, Outcomes, blocks_for
from alp_gym.learners.training_set import TrainingSet
from alp_gym.support.jit import kernel
from alp_gym.support.lanes import LANES


class Sample:
    """A word takes rows that had the same label when they came.

    That is for speed alone, as a tree handles a word's rows of one class together. The forest does
    not depend on where rows sit.
    """

    def __init__(
        self, items: Items, candidates: Candidates, tree_keys: NDArray[np.uint64], n_classes: int
    ) -> None:
        self._items, self._tree_keys = items, tree_keys
        self.training = TrainingSet.empty(n_classes)
        self.slots: Rows = np.empty(0, np.int64)
        """For each position of `training`."""
        self.words = 0
        self.outcomes = Outcomes(candidates, 0)
        self.bags: Bits = np.zeros((0, PLANES + class_digits(n_classes), len(tree_keys)), np.uint32)
        self.unused: Bits = np.zeros(0, np.uint32)
        """The set of slots that hold no row of `training`."""
        self._slot_of_row = np.full(len(items), -1)
        self._next_slot = np.zeros(n_classes, np.int64)
        self._label_of_word: Labels = np.zeros(0, np.uint8)
        self._seated = 0

    def suits(self, training: TrainingSet) -> bool:
        """Whether at least half of the seated rows are still there, in a word of their class."""
        if self._continues_as(training):
            return True
        slots = self._slot_of_row[training.rows]
        is_seated = slots >= 0
        well_seated = self._label_of_word[slots[is_seated] // WORD_SLOTS] == training.labels[is_seated]
        return bool(2 * np.count_nonzero(well_seated) >= self._seated)

    def update(self, training: TrainingSet) -> Rows:
        """Returns the slots that got a row."""
        known = len(self.training) if self._continues_as(training) else 0
        slots = self._slot_of_row[training.rows]
        new = np.flatnonzero(slots < 0)
        if len(new):
            self._make_room(
                blocks_for((self.words + min(training.n_classes, len(new))) * WORD_SLOTS + len(new))
            )
            self.words = _seat(new, training.labels, self.words, self._next_slot, self._label_of_word, slots)
            self._slot_of_row[training.rows[new]] = slots[new]
            self._seated += len(new)
            self.outcomes.add(self._items.dense(training.rows[new]), slots[new])
        draw(
            np.arange(known, len(training)),
            training.rows,
            slots,
            training.labels,
            HARD if training.soft_labels is None else np.ascontiguousarray(training.soft_labels),
            training.weights,
            self._tree_keys,
            np.empty(MAX_COUNT, np.int64),
            np.empty((3, len(self._tree_keys)), np.uint32),
            self.bags,
        )
        self.training, self.slots = training, slots
        self.unused = ~self.bits(slice(None))
        return slots[new]

    def bits(self, positions: Rows | slice) -> Bits:
        """The set of these rows' slots."""
        is_member = np.zeros(self.words * WORD_SLOTS, bool)
        is_member[self.slots[positions]] = True
        return np.packbits(is_member, bitorder="little").view("<u4")

    def _continues_as(self, training: TrainingSet) -> bool:
        """Whether `training` only adds rows."""
        old, known = self.training, len(self.training)
        return (
            old.soft_labels is None
            and training.soft_labels is None
            and training.rows[:known].tobytes() == old.rows.tobytes()
            and training.labels[:known].tobytes() == old.labels.tobytes()
            and training.weights[:known].tobytes() == old.weights.tobytes()
        )

    def _make_room(self, blocks: int) -> None:
        if blocks > self.outcomes.blocks:
            self.outcomes = self.outcomes.enlarged(max(blocks * 9 // 8, self.outcomes.blocks * 3 // 2) + 1)
            words = self.outcomes.blocks * LANES - len(self.bags)
            self.bags = np.concatenate([self.bags, np.zeros((words, *self.bags.shape[1:]), np.uint32)])
            self._label_of_word = np.concatenate([self._label_of_word, np.zeros(words, np.uint8)])


@kernel
def _seat(
    positions: Rows, labels: Labels, words: int, next_slot: Rows, label_of_word: Labels, slots: Rows
) -> int:
    """Gives each row the next slot of its class, opening words as needed. Returns their new number."""
    for position in positions:
        label = labels[position]
        if next_slot[label] % WORD_SLOTS == 0:
            next_slot[label], label_of_word[words] = words * WORD_SLOTS, label
            words += 1
        slots[position] = next_slot[label]
        next_slot[label] += 1
    return words
