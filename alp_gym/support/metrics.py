"""Performance measures, fast enough to call thousands of times a decision."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from alp_gym.items import Floats, Labels
from alp_gym.support.jit import kernel

Measure = Callable[[Labels, Floats], float]


def as_probabilities(scores: Floats) -> Floats:
    """Items × classes. For two classes, a learner gives only the second's score."""
    return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores


def auc(labels: Labels, scores: Floats) -> float:
    """Area under the ROC curve; 0.5 unless two classes are present.

    With a column of scores per class, it is the mean over the classes present of each against the rest.
    """
    if scores.ndim == 2:
        by_class = [auc(labels == label, scores[:, label]) for label in np.flatnonzero(np.bincount(labels))]
        return float(np.mean(by_class or 0.5))
    is_positive = labels.astype(bool)
    return auc_between(scores.compress(~is_positive), scores.compress(is_positive))


def auc_between(negatives: Floats, positives: Floats) -> float:
    """The chance that a positive item outscores a negative one, a tie counting half."""
    pairs = len(negatives) * len(positives)
    return _half_wins(np.sort(negatives), np.sort(positives)) / (2 * pairs) if pairs else 0.5


def accuracy(labels: Labels, scores: Floats) -> float:
    return float(np.mean(as_probabilities(scores).argmax(axis=1) == labels)) if len(labels) else 0.5


def brier_skill(labels: Labels, scores: Floats) -> float:
    """One less the mean squared error, so that higher is better."""
    if not len(labels):
        return 0.75
    if scores.ndim == 1:
        return float(1 - np.mean((scores - labels) ** 2))
    return float(1 - np.sum((scores - np.eye(scores.shape[1])[labels]) ** 2) / (2 * len(labels)))


MEASURES: dict[str, Measure] = {"auc": auc, "accuracy": accuracy, "brier": brier_skill}


@kernel
def _half_wins(negatives: Floats, positives: Floats) -> int:
    below = not_above = total = 0
    for score in positives:
        while below < len(negatives) and negatives[below] < score:
            below += 1
        while not_above < len(negatives) and negatives[not_above] <= score:
            not_above += 1
        total += below + not_above
    return total


def likeliest(probabilities: Floats) -> Floats:
    """Each row's highest. Taken by columns, since NumPy is slow to reduce short rows."""
    return np.array(functools.reduce(np.maximum, probabilities.T))
