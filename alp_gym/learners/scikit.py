"""Any scikit-learn classifier as a learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import check_array

from alp_gym.items import Floats, Items, Rows
from alp_gym.learners.encoded_pool import EncodedPool
from alp_gym.learners.examples import Examples, drawn_examples, weight_keyword, weighted_examples
from alp_gym.learners.refitting import RefittingLearner
from alp_gym.learners.training_set import TrainingSet
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

_ENOUGH_ROWS = 500
_ENOUGH_PER_CLASS = 25
_TRIAL_ROWS = 100


class ScikitLearner(RefittingLearner):
    """Fits a fresh clone of `estimator` each time, on what `encoder` makes of the items."""

    _held_out: Floats | None

    def __init__(self, items: Items, seed: int, n_classes: int, estimator: Any, encoder: Any) -> None:
        self.n_classes, self._estimator, self._encoder = n_classes, estimator, encoder
        self._pool = EncodedPool(items, encoder, seed)
        self._numbers = stream(seed, "learner draws").random((len(items), 2))
        self._check_scores()
        self._weight_keyword = weight_keyword(estimator)
        self._fit(TrainingSet.empty(n_classes))

    def held_out_scores(self) -> Floats:
        if self._held_out is None:
            bagged = (
                type(self._model) in (RandomForestClassifier, ExtraTreesClassifier) and self._model.bootstrap
            )
            is_hard = self._training.soft_labels is None
            self._held_out = self._out_of_bag() if bagged and is_hard else self._cross_validated()
        return self._held_out.copy()

    def refit_scores(self, left_out: Rows, omissions: Sequence[Rows], prepared: Any = None) -> Floats:
        scored = self._pool.features(self._training.rows[left_out]) if prepared is None else prepared
        scores = self._even_scores(len(omissions), scored.shape[0])
        for index, omission in enumerate(omissions):
            model = self._train(self._examples(self._training.without(left_out, omission)))
            scores[index] = self._scores(model, scored)
        return scores

    def _check_scores(self) -> None:
        estimator = self._estimator
        if not _has_scores(estimator) and _has_scores(type(estimator)):
            # Some, such as stacking, show these methods only once fitted.
            rows = np.resize(self._pool.sample, _TRIAL_ROWS)
            estimator = clone(estimator).fit(self._pool.features(rows), np.arange(_TRIAL_ROWS) % 2)
        if not _has_scores(estimator):
            raise InputError(
                f"{type(estimator).__name__} has neither predict_proba nor decision_function, so it gives no "
                'scores to rank items by. A voting ensemble needs voting="soft"'
            )

    def _fit(self, training: TrainingSet) -> None:
        self._pool.encode(training.rows)
        self._model, self._training = self._train(self._examples(training)), training
        self._held_out = None

    def _cross_validated(self) -> Floats:
        scores = self._even_scores(len(self._training))
        for positions in self._pool.folds(self._training.rows):
            if len(positions):
                scores[positions] = self.refit_scores(positions, [positions[:0]])[0]
        return scores

    def _out_of_bag(self) -> Floats:
        rows, example_rows = self._training.rows, self._examples(self._training).rows
        features = check_array(self._pool.features(rows), "csr", dtype=np.float32, ensure_all_finite=False)
        votes, voters = np.zeros((len(rows), self.n_classes)), np.zeros((len(rows), 1))
        for tree, drawn in zip(self._model.estimators_, self._model.estimators_samples_, strict=True):
            unseen = ~np.isin(rows, example_rows[drawn])[:, None]
            votes[:, self._model.classes_] += unseen * tree.predict_proba(features, check_input=False)
            voters += unseen
        shares = np.where(voters > 0, votes / np.maximum(voters, 1), 1 / self.n_classes)
        return shares[:, 1] if self.n_classes == 2 else shares

    def _examples(self, training: TrainingSet) -> Examples:
        make_examples = weighted_examples if self._weight_keyword else drawn_examples
        return make_examples(training, self._numbers[training.rows])

    def _train(self, examples: Examples) -> Any:
        """The fitted model, or None while there are too few labels for it."""
        classes, counts = np.unique(examples.labels, return_counts=True)
        if len(classes) < 2:
            return None
        if len(examples.rows) >= _ENOUGH_ROWS and counts.min() >= _ENOUGH_PER_CLASS:
            return self._fit_clone(examples)
        try:
            return self._fit_and_try(examples)
        except ValueError:
            if len(classes) > 2:
                # One class with too few labels should not keep the others from being learnt.
                is_kept = np.isin(examples.labels, classes[counts > counts.min()])
                if (model := self._train(examples.where(is_kept))) is not None:
                    return model
            # scikit-learn has no error for "too few rows". If that was the cause, the same rows fit
            # once others join them, under any labels. If not, this raises the real error.
            others = self._pool.sample[:_ENOUGH_ROWS]
            self._fit_and_try(examples.followed_by(others, np.resize(classes, len(others))))
            return None

    def _fit_clone(self, examples: Examples) -> Any:
        model = clone(self._estimator)
        keywords = {} if (examples.weights == 1).all() else {self._weight_keyword: examples.weights}
        model.fit(self._pool.features(examples.rows), examples.labels.astype(np.int64), **keywords)
        return model

    def _fit_and_try(self, examples: Examples) -> Any:
        model = self._fit_clone(examples)
        # Nearest neighbours only count their rows now.
        self._scores(model, self._pool.features(np.resize(examples.rows, _ENOUGH_PER_CLASS)))
        return model

    def _scores(self, model: Any, features: Any) -> Floats:
        if model is None or not features.shape[0]:
            return self._even_scores(features.shape[0])
        probabilities = _probabilities(model, features)
        is_blank = ~(probabilities.sum(axis=1) > 0)
        if is_blank.all() and len(is_blank) >= _ENOUGH_PER_CLASS:
            raise ValueError(f"{type(model).__name__} gave NaN as every score")
        # Label propagation, for one, has nothing to say about an item that is far from all others.
        probabilities[is_blank] = 1 / probabilities.shape[1]
        if self.n_classes == 2:
            return probabilities[:, 1]
        scores = np.zeros((len(probabilities), self.n_classes))
        scores[:, model.classes_] = probabilities / probabilities.sum(axis=1, keepdims=True)
        return scores


def _has_scores(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


def _probabilities(model: Any, features: Any) -> Floats:
    """A column for each class that the model has seen."""
    if hasattr(model, "predict_proba"):
        return np.array(model.predict_proba(features), np.float64)
    margins = np.asarray(model.decision_function(features), np.float64).reshape(features.shape[0], -1)
    if margins.shape[1] > 1:
        return softmax(margins, axis=1)
    # Unlike the logistic function, this does not round large margins into ties.
    return 0.5 + np.arctan(margins) / np.pi * [-1, 1]
