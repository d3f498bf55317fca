"""Logistic regression on classes that are known only through the likelihood of some answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alp_gym.items import Floats
from alp_gym.support.jit import kernel

LONGEST_STEP = 1.0
MOST_TO_FIT = 3000


@dataclass
class Regression:
    """A class's log odds are its own features times weights that all classes share, plus its intercept.

    `coefficients` holds the weights and then the intercepts. Each has a normal prior. The first
    `rising` weights cannot fall below 0.
    """

    prior_mean: Floats
    prior_sd: Floats
    coefficients: Floats
    rising: int

    @classmethod
    def starting_at(
        cls,
        means: Sequence[float],
        sds: Sequence[float],
        intercepts: Floats,
        intercept_sd: float,
        rising: int,
    ) -> Regression:
        mean = np.append(means, intercepts)
        return cls(mean, np.append(sds, np.full(len(intercepts), intercept_sd)), mean.copy(), rising)

    def log_odds(self, features: Floats) -> Floats:
        """`features` is items × classes × features."""
        n_features = features.shape[2]
        return features @ self.coefficients[:n_features] + self.coefficients[n_features:]

    def improve(self, features: Floats, likelihoods: Floats, steps: int = 1) -> None:
        """Steps toward the most probable coefficients. Their fixed number keeps the result reproducible."""
        precision = self.prior_sd**-2.0
        slopes = np.empty((len(features), len(precision)))
        for _ in range(steps):
            _slopes(features, softmax(self.log_odds(features)), likelihoods, slopes)
            gradient = slopes.sum(axis=0) - precision * (self.coefficients - self.prior_mean)
            is_held = (np.arange(len(gradient)) < self.rising) & (self.coefficients <= 0) & (gradient < 0)
            step = np.linalg.solve(slopes.T @ slopes + np.diag(precision + 1e12 * is_held), gradient)
            self.coefficients += step / max(1, np.abs(step).max() / LONGEST_STEP)
            np.maximum(self.coefficients[: self.rising], 0, out=self.coefficients[: self.rising])


def fitting_sample(n_items: int) -> slice:
    """A few coefficients need no more items than this."""
    return slice(None, None, n_items // MOST_TO_FIT + 1)


def softmax(log_odds: Floats) -> Floats:
    chances = np.empty_like(log_odds)
    _softmax(log_odds, chances)
    return chances


@kernel
def _softmax(log_odds: Floats, chances: Floats) -> None:
    for item in range(len(log_odds)):
        highest, total = -np.inf, 0.0
        for label in range(log_odds.shape[1]):
            highest = max(highest, log_odds[item, label])
        for label in range(log_odds.shape[1]):
            chances[item, label] = np.exp(max(log_odds[item, label] - highest, -200.0))
            total += chances[item, label]
        for label in range(log_odds.shape[1]):
            chances[item, label] /= total


@kernel
def _slopes(features: Floats, before: Floats, likelihoods: Floats, slopes: Floats) -> None:
    """Of each item's log likelihood, by each coefficient."""
    n_classes, n_features = features.shape[1:]
    for item in range(len(features)):
        total = 0.0
        for label in range(n_classes):
            total += before[item, label] * likelihoods[item, label]
        slopes[item, :n_features] = 0
        for label in range(n_classes):
            surprise = before[item, label] * (likelihoods[item, label] / total - 1)
            slopes[item, n_features + label] = surprise
            for feature in range(n_features):
                slopes[item, feature] += surprise * features[item, label, feature]
