"""Logistic regression behind the learner interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from alp_gym.items import Floats, Items, Rows
from alp_gym.learners.encoded_pool import EncodedPool
from alp_gym.learners.encoding import Encoder
from alp_gym.learners.linear.solver import MODELS, solve
from alp_gym.learners.refitting import RefittingLearner
from alp_gym.learners.training_set import TrainingSet


class LinearLearner(RefittingLearner):
    """`C` is the inverse of the L2 penalty's strength. The intercept is penalised too."""

    prefers_even_classes = True
    _held_out: Floats | None

    def __init__(self, items: Items, seed: int, n_classes: int, C: float) -> None:
        self.n_classes, self._encoder = n_classes, Encoder(scale="row")
        self._pool = EncodedPool(items, _ForSolver(self._encoder), seed)
        # Two classes get half of the one vector of coefficients each, and so half of its penalty together.
        self._penalty = (2 if n_classes == 2 else 1) / C
        self._fit(TrainingSet.empty(n_classes))

    def prepare(self, items: Items) -> Any:
        if items is not self._pool.items or not items.has_text:
            return super().prepare(items)
        # Text is slow to encode, so the pool's is encoded once for both fitting and scoring.
        rows = np.arange(len(items))
        self._pool.encode(rows)
        return self._pool.features(rows)

    def held_out_scores(self) -> Floats:
        if self._held_out is None:
            self._held_out = self._even_scores(len(self._training))
            for positions, model in zip(self._folds, self._fold_models, strict=True):
                self._held_out[positions] = self._scores(model, self._features[positions])
        return self._held_out.copy()

    def refit_scores(self, left_out: Rows, omissions: Sequence[Rows], prepared: Any = None) -> Floats:
        scored = self._features[left_out] if prepared is None else prepared
        scores = self._even_scores(len(omissions), scored.shape[0])
        for first in range(0, len(omissions), MODELS):
            trainings = [self._training.without(left_out, each) for each in omissions[first : first + MODELS]]
            for index, model in enumerate(self._solve(trainings), first):
                scores[index] = self._scores(model, scored)
        return scores

    def _fit(self, training: TrainingSet) -> None:
        self._pool.encode(training.rows)
        self._training, self._features, self._held_out = training, self._pool.features(training.rows), None
        self._folds = self._pool.folds(training.rows)
        self._model, *self._fold_models = self._solve([training, *map(training.without, self._folds)])

    def _solve(self, trainings: list[TrainingSet]) -> list[Floats]:
        """The coefficients for each, which are all 0 where there is nothing to learn."""
        weights = np.array([training.weights * training.can_teach() for training in trainings])
        return list(solve(self._features, self._training.probabilities(), weights, self._penalty))

    def _scores(self, model: Floats, features: Any) -> Floats:
        """Prepared items may lack the column of ones, so that dense ones can stay dense."""
        coefficients = model[:, 1] - model[:, 0] if self.n_classes == 2 else model
        width = features.shape[1]
        logits = features @ coefficients[:width] + coefficients[width:].sum(axis=0)
        return expit(logits) if self.n_classes == 2 else softmax(logits, axis=1)


class _ForSolver:
    """An encoder whose rows are sparse, and end in a 1 for the intercept."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def fit_transform(self, pool: Items) -> Any:
        return _with_ones(self._encoder.fit_transform(pool))

    def transform(self, items: Items) -> Any:
        return _with_ones(self._encoder.transform(items))


def _with_ones(features: Any) -> Any:
    ones = np.ones((features.shape[0], 1))
    return sparse.hstack([sparse.csr_matrix(features), sparse.csr_matrix(ones)], format="csr")
