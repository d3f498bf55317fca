"""The interface between a requester and its classifier."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from alp_gym.items import Floats, Items, Labels, Rows


class Learner(ABC):
    """A classifier bound to one pool of items and one seed.

    Its model is a function of the pool, the seed and the arguments of the last `fit`. Rows index
    the pool; positions index the rows given to `fit`. With two classes an item has one score in
    [0, 1], higher for class 1. With more, scores gain a last axis of classes, along which they sum
    to 1. All are 1 / `n_classes` until there are enough labels of two classes to learn from.
    """

    n_classes: int
    prefers_even_classes = False
    """Whether it ranks better when soft labels lean to the rare classes."""

    @abstractmethod
    def fit(self, rows: Rows, labels: Labels | Floats, weights: Floats | None = None) -> None:
        """Train on class numbers, or on soft labels (rows × classes). Classes may be absent.

        A weight is from 0 to 1. A row of weight 0 is left out, but still gets a held-out score.
        """

    @abstractmethod
    def twin(self) -> Self:
        """An unfitted learner with this one's pool, seed and encoding, which takes its prepared items."""

    @abstractmethod
    def prepare(self, items: Items) -> Any:
        """Encode items once, for this learner to score after each of many fits. It keeps no reference."""

    @abstractmethod
    def score(self, prepared: Any) -> Floats:
        """The current model's scores for each prepared item."""

    @abstractmethod
    def held_out_scores(self) -> Floats:
        """For each position, the scores of a model that did not see that label."""

    @abstractmethod
    def refit_scores(self, left_out: Rows, omissions: Sequence[Rows], prepared: Any = None) -> Floats:
        """Scores of models fitted without the positions `left_out` and without each omission in turn.

        Returns a row per omission (which may be empty), and a column per prepared item or, without
        `prepared`, per left-out position. Leaves the current model alone; threads may share it.
        """

    def _even_scores(self, *shape: int) -> Floats:
        return np.full(shape if self.n_classes == 2 else (*shape, self.n_classes), 1 / self.n_classes)
