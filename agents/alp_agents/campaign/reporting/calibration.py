"""Turning a learner's scores into probabilities, and probabilities into labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from alp_gym.items import Floats
from alp_gym.support.metrics import as_probabilities

_FLOOR = 0.005
_PENALTY = 0.02


@dataclass(frozen=True, eq=False)
class Calibration:
    """One slope for the log scores, and an offset for each class. Of two classes, it keeps the ranking."""

    slope: float
    offsets: Floats

    @classmethod
    def fit(cls, held_out: Floats, targets: Floats, weights: Floats) -> Calibration:
        logs = _logs(held_out)
        centre = logs.mean(axis=0)
        spread = max(float(np.std(logs - centre)), 1e-9)
        standardised = (logs - centre) / spread

        def loss(line: Floats) -> tuple[float, Floats]:
            log_chances = log_softmax(line[0] * standardised + line[1:], axis=1)
            excess = weights[:, None] * (np.exp(log_chances) - targets)
            # The penalty keeps a handful of labels from giving certainty.
            total = _PENALTY * line @ line - weights @ np.sum(targets * log_chances, axis=1)
            return total, np.append(np.sum(excess * standardised), excess.sum(axis=0)) + 2 * _PENALTY * line

        bounds = [(0.01, None)] + [(None, None)] * len(centre)
        line = minimize(loss, np.append(1.0, np.zeros(len(centre))), jac=True, bounds=bounds).x
        return cls(line[0] / spread, line[1:] - line[0] * centre / spread)

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(softmax(self.slope * _logs(scores) + self.offsets, axis=1))


def thresholds_for(probabilities: Floats, weights: Floats) -> Floats:
    """For each class, 0.5 or, if it has under half an even share, the threshold with the best expected F1.

    Few items of a rare class ever reach a probability of 0.5.
    """
    n_classes, thresholds = probabilities.shape[1], []
    for chances in probabilities.T:
        order = np.argsort(-chances)
        found, called = np.cumsum((weights * chances)[order]), np.cumsum(weights[order])
        is_rare = found[-1] < called[-1] / n_classes / 2
        best = chances[order[np.argmax(found / (called + found[-1]))]]
        thresholds.append(float(f"{np.clip(best, 0.001, 0.5):.2g}") if is_rare else 0.5)
    return np.array(thresholds)


def decide(probabilities: Floats, thresholds: Floats) -> np.ndarray:
    """Of two classes, the rarer wins from its threshold on. Among more, it has the same edge in odds."""
    return np.asarray(np.argmax(probabilities * (1 - thresholds) / thresholds, axis=1))


def _logs(scores: Floats) -> Floats:
    logs = np.log(as_probabilities(scores) + _FLOOR)
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))
