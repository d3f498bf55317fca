"""Weights and soft labels for a scikit-learn classifier, which takes one class for each example.

`numbers` are two uniform numbers for each position. They belong to its row, so that a small change
in the labels changes few examples.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from alp_gym.items import Floats, Labels, Rows
from alp_gym.learners.training_set import TrainingSet

_LEAST_SHARE = 0.05


class Examples(NamedTuple):
    rows: Rows
    labels: Labels
    weights: Floats

    def where(self, is_kept: NDArray[np.bool_]) -> Examples:
        return Examples(self.rows[is_kept], self.labels[is_kept], self.weights[is_kept])

    def followed_by(self, rows: Rows, labels: Labels) -> Examples:
        weights = np.append(self.weights, np.ones(len(rows)))
        return Examples(np.append(self.rows, rows), np.append(self.labels, labels), weights)


def weight_keyword(estimator: Any) -> str:
    """The keyword under which `fit` takes weights, or "" if it or a classifier inside it takes none."""
    if get_config()["enable_metadata_routing"]:
        return ""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{keyword}" if (keyword := weight_keyword(last)) else ""
    parts = [estimator, *(part for part in estimator.get_params().values() if hasattr(part, "predict"))]
    return "sample_weight" if all(has_fit_parameter(part, "sample_weight") for part in parts) else ""


def weighted_examples(training: TrainingSet, numbers: Floats) -> Examples:
    """A row once for each class of its soft label, weighted by that class's share."""
    if training.soft_labels is None:
        return Examples(training.rows, training.labels, training.weights).where(training.weights > 0)
    # Small shares are pooled at random into few examples, or 100 classes would make 100 of each row.
    is_small = training.soft_labels < _LEAST_SHARE
    steps = np.floor(np.cumsum(training.soft_labels * is_small, axis=1) / _LEAST_SHARE + numbers[:, :1])
    shares = np.where(is_small, _LEAST_SHARE * np.diff(steps, axis=1, prepend=0), training.soft_labels)
    weights = shares * training.weights[:, None]
    positions, labels = weights.nonzero()
    return Examples(training.rows[positions], labels.astype(np.uint8), weights[positions, labels])


def drawn_examples(training: TrainingSet, numbers: Floats) -> Examples:
    """A row at most once: with a chance in proportion to its weight, under a class drawn from its label."""
    labels = training.labels
    if training.soft_labels is not None:
        running = np.cumsum(training.soft_labels, axis=1)
        labels = (running <= numbers[:, :1] * running[:, -1:]).sum(axis=1).astype(np.uint8)
    is_kept = numbers[:, 1] * training.weights.max(initial=0) < training.weights
    return Examples(training.rows, labels, np.ones(len(labels))).where(is_kept)
