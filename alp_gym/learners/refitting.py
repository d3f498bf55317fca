"""What the learners share that encode the pool once and fit each model from scratch."""

import copy
from abc import abstractmethod
from typing import Any, Self

from alp_gym.items import Floats, Items, Labels, Rows
from alp_gym.learners.base import Learner
from alp_gym.learners.training_set import TrainingSet


class RefittingLearner(Learner):
    _encoder: Any
    _model: Any

    def fit(self, rows: Rows, labels: Labels | Floats, weights: Floats | None = None) -> None:
        self._fit(TrainingSet.checked(rows, labels, weights, self.n_classes))

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin._fit(TrainingSet.empty(self.n_classes))
        return twin

    def prepare(self, items: Items) -> Any:
        return self._encoder.transform(items)

    def score(self, prepared: Any) -> Floats:
        return self._scores(self._model, prepared)

    @abstractmethod
    def _fit(self, training: TrainingSet) -> None:
        """Replaces the last fit's attributes and changes none in place, since a twin may share them."""

    @abstractmethod
    def _scores(self, model: Any, features: Any) -> Floats: ...
