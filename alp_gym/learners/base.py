"""The interface between a requester and its classifier."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from alp_gym.items import Floats, Items, Labels, Rows


class Learner(ABC):
    """A classifier bound to one pool of items and one seed.

    Its model is a function of the pool, the seed and the arguments of the last `fit`. Rows index
    the pool; positions index the rows given to `fit`. Scores lie in [0, 1], higher for the positive
    class, and are all 0.5 until there are enough labels of both classes to learn from.
    """

    @abstractmethod
    def fit(self, rows: Rows, labels: Labels) -> None:
        """Train on all the labels bought so far."""

    @abstractmethod
    def prepare(self, items: Items) -> Any:
        """Encode items once, for this learner to score after each of many fits. It keeps no reference."""

    @abstractmethod
    def score(self, prepared: Any) -> Floats:
        """The current model's score for each prepared item."""

    @abstractmethod
    def held_out_scores(self) -> Floats:
        """For each position, the score of a model that did not see that label."""

    @abstractmethod
    def refit_scores(self, left_out: Rows, omissions: Sequence[Rows], prepared: Any = None) -> Floats:
        """Scores of models fitted without the positions `left_out` and without each omission in turn.

        Returns a row per omission (which may be empty), and a column per prepared item or, without
        `prepared`, per left-out position. Leaves the current model alone; threads may share it.
        """
