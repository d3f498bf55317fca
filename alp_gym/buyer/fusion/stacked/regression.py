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

    def chances(self, features: Floats) -> Floats:
        """`features` is items × classes × features."""
        chances = np.empty(features.shape[:2])
        _chances(np.ascontiguousarray(features), self.coefficients, chances)
        return chances

    def improve(self, features: Floats, likelihoods: Floats, steps: int = 1) -> None:
        """Steps toward the most probable coefficients. Their fixed number keeps the result reproducible."""
        features, likelihoods = np.ascontiguousarray(features), np.ascontiguousarray(likelihoods)
        precision = self.prior_sd**-2.0
        slopes = np.empty((len(features), len(precision)))
        for _ in range(steps):
            gradient = precision * (self.prior_mean - self.coefficients)
            _slopes(features, self.chances(features), likelihoods, slopes, gradient)
            is_held = (np.arange(len(gradient)) < self.rising) & (self.coefficients <= 0) & (gradient < 0)
            step = np.linalg.solve(slopes.T @ slopes + np.diag(precision + 1e12 * is_held), gradient)
            self.coefficients += step / max(1, np.abs(step).max() / LONGEST_STEP)
            np.maximum(self.coefficients[: self.rising], 0, out=self.coefficients[: self.rising])


def fitting_sample(n_items: int) -> slice:
    """A few coefficients need no more items than this."""
    return slice(None, None, n_items // MOST_TO_FIT + 1)


def softmax(log_odds: Floats) -> Floats:
    chances = np.array(log_odds, np.float64, order="C")
    _softmax(chances)
    return chances


def combined(chances: Floats, likelihoods: Floats) -> Floats:
    """Bayes's rule, row by row."""
    products = chances * likelihoods
    products /= np.einsum("ic->i", products)[:, None]
    return products


@kernel
def _softmax(values: Floats) -> None:
    for item in range(len(values)):
        highest, total = -np.inf, 0.0
        for label in range(values.shape[1]):
            highest = max(highest, values[item, label])
        for label in range(values.shape[1]):
            below = values[item, label] - highest
            values[item, label] = np.exp(max(below, -200.0)) if below < 0 else 1.0
            total += values[item, label]
        for label in range(values.shape[1]):
            values[item, label] /= total


@kernel
def _chances(features: Floats, coefficients: Floats, chances: Floats) -> None:
    n_classes, n_features = features.shape[1:]
    for item in range(len(features)):
        for label in range(n_classes):
            log_odds = coefficients[n_features + label]
            for feature in range(n_features):
                log_odds += coefficients[feature] * features[item, label, feature]
            chances[item, label] = log_odds
    _softmax(chances)


@kernel
def _slopes(features: Floats, before: Floats, likelihoods: Floats, slopes: Floats, totals: Floats) -> None:
    """Of each item's log likelihood, by each coefficient. They are added to `totals` too."""
    n_classes, n_features = features.shape[1:]
    for item in range(len(features)):
        total = 0.0
        for label in range(n_classes):
            total += before[item, label] * likelihoods[item, label]
        for feature in range(n_features):
            slopes[item, feature] = 0
        for label in range(n_classes):
            surprise = before[item, label] * (likelihoods[item, label] / total - 1)
            slopes[item, n_features + label] = surprise
            for feature in range(n_features):
                slopes[item, feature] += surprise * features[item, label, feature]
        for coefficient in range(len(totals)):
            totals[coefficient] += slopes[item, coefficient]
