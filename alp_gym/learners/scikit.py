"""Any scikit-learn classifier as a learner."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from alp_gym.items import Floats, Items, Labels, Rows
from alp_gym.learners.base import Learner
from alp_gym.learners.encoded_pool import EncodedPool
from alp_gym.support.seeding import stream

FOLDS = 3
_ENOUGH_ROWS = 500
_ENOUGH_PER_CLASS = 25


class ScikitLearner(Learner):
    """Fits a fresh clone of `estimator` each time, on what `encoder` makes of the items."""

    def __init__(self, items: Items, seed: int, estimator: Any, encoder: Any) -> None:
        self._estimator, self._encoder = estimator, encoder
        self._pool = EncodedPool(items, encoder)
        self._fold_of_row = stream(seed, "learner folds").integers(FOLDS, size=len(items))
        self.fit(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.uint8))

    def fit(self, rows: Rows, labels: Labels) -> None:
        self._pool.encode(rows)
        self._model = self._train(rows, labels)
        self._rows, self._labels = np.array(rows), np.array(labels)
        self._held_out: Floats | None = None

    def prepare(self, items: Items) -> Any:
        return self._encoder.transform(items)

    def score(self, prepared: Any) -> Floats:
        return _scores(self._model, prepared)

    def held_out_scores(self) -> Floats:
        if self._held_out is None:
            bagged = (
                type(self._model) in (RandomForestClassifier, ExtraTreesClassifier) and self._model.bootstrap
            )
            self._held_out = self._out_of_bag() if bagged else self._cross_validated()
        return self._held_out.copy()

    def refit_scores(self, left_out: Rows, omissions: Sequence[Rows], prepared: Any = None) -> Floats:
        scored = self._pool.features(self._rows[left_out]) if prepared is None else prepared
        scores = np.empty((len(omissions), scored.shape[0]))
        for index, omission in enumerate(omissions):
            kept = np.ones(len(self._rows), dtype=bool)
            kept[left_out] = kept[omission] = False
            scores[index] = _scores(self._train(self._rows[kept], self._labels[kept]), scored)
        return scores

    def _cross_validated(self) -> Floats:
        scores = np.full(len(self._rows), 0.5)
        for fold in range(FOLDS):
            positions = np.flatnonzero(self._fold_of_row[self._rows] == fold)
            if len(positions):
                scores[positions] = self.refit_scores(positions, [positions[:0]])[0]
        return scores

    def _out_of_bag(self) -> Floats:
        features = self._pool.features(self._rows).astype(np.float32)
        votes, voters = np.zeros(len(self._rows)), np.zeros(len(self._rows))
        for tree, drawn in zip(self._model.estimators_, self._model.estimators_samples_, strict=True):
            unseen = np.bincount(drawn, minlength=len(self._rows)) == 0
            votes += unseen * tree.predict_proba(features, check_input=False)[:, 1]
            voters += unseen
        return np.where(voters > 0, votes / np.maximum(voters, 1), 0.5)

    def _train(self, rows: Rows, labels: Labels) -> Any:
        """The fitted model, or None while there are too few labels for it."""
        rarer = min(np.count_nonzero(labels), np.count_nonzero(labels == 0))
        if rarer == 0:
            return None
        if len(rows) >= _ENOUGH_ROWS and rarer >= _ENOUGH_PER_CLASS:
            return self._fit_clone(rows, labels)
        try:
            return self._fit_and_try(rows, labels)
        except ValueError:
            # scikit-learn has no error for "too few rows". If that was the cause, the same rows fit
            # once others join them, under any labels. If not, this raises the real error.
            others = self._pool.sample[:_ENOUGH_ROWS]
            made_up = np.arange(len(others)) % 2
            self._fit_and_try(np.concatenate([rows, others]), np.concatenate([labels, made_up]))
            return None

    def _fit_clone(self, rows: Rows, labels: Labels) -> Any:
        model = clone(self._estimator)
        model.fit(self._pool.features(rows), labels.astype(np.int64))
        return model

    def _fit_and_try(self, rows: Rows, labels: Labels) -> Any:
        model = self._fit_clone(rows, labels)
        _scores(model, self._pool.features(rows[:1]))  # Nearest neighbours only count their rows now.
        return model


def _scores(model: Any, features: Any) -> Floats:
    if model is None or not features.shape[0]:
        return np.full(features.shape[0], 0.5)
    if hasattr(model, "predict_proba"):
        scores = model.predict_proba(features)[:, 1]
    else:
        # Unlike the logistic function, this does not round large margins into ties.
        scores = 0.5 + np.arctan(np.ravel(model.decision_function(features)).astype(np.float64)) / np.pi
    if np.isnan(scores).any():
        raise ValueError(f"{type(model).__name__} gave NaN as a score")
    return np.asarray(scores, dtype=np.float64)
