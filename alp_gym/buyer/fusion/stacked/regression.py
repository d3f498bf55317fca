"""Logistic regression on classes that are known only through the likelihood of some answers.

Arrays of items × classes are kept in Fortran order, in which NumPy's loops run along the items. In C order
they would run along rows of two, several times slower.
"""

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
        log_odds = np.empty(features.shape[:2], order="F")
        _log_odds(np.asfortranarray(features).T, self.coefficients, log_odds.T)
        return softmax(log_odds)

    def improve(self, features: Floats, likelihoods: Floats, steps: int, now: Floats | None = None) -> None:
        """Steps toward the most probable coefficients. Their fixed number keeps the result reproducible.

        `now` is `chances(features)`, where the caller has that.
        """
        features, likelihoods = np.asfortranarray(features), np.asfortranarray(likelihoods)
        precision, rising = self.prior_sd**-2.0, slice(self.rising)
        slopes, totals = np.empty((len(precision), len(features))), np.empty(len(features))
        for _ in range(steps):
            before, now = self.chances(features) if now is None else np.asfortranarray(now), None
            _slopes(features.T, before.T, likelihoods.T, totals, slopes)
            gradient = precision * (self.prior_mean - self.coefficients) + slopes.sum(axis=1)
            curvature = slopes @ slopes.T + np.diag(precision)
            held = np.flatnonzero((self.coefficients[rising] <= 0) & (gradient[rising] < 0))
            curvature[held, held] += 1e12
            step = np.linalg.solve(curvature, gradient)
            self.coefficients += step / max(1, np.abs(step).max() / LONGEST_STEP)
            np.maximum(self.coefficients[rising], 0, out=self.coefficients[rising])


def fitting_sample(n_items: int) -> slice:
    """A few coefficients need no more items than this."""
    return slice(None, None, n_items // MOST_TO_FIT + 1)


def softmax(log_odds: Floats) -> Floats:
    chances, room = np.array(log_odds, np.float64, order="F"), np.empty(len(log_odds))
    _less_highest(chances.T, room)
    _over_total(np.exp(chances, out=chances).T, room)
    return chances


def combined(chances: Floats, likelihoods: Floats) -> Floats:
    """Bayes's rule, row by row."""
    products = np.multiply(chances, likelihoods, order="F")
    _over_total(products.T, np.empty(len(products)))
    return products


# The kernels take their arrays transposed, with the items last.


@kernel
def _less_highest(values: Floats, highest: Floats) -> None:
    highest[:] = -np.inf
    for label in range(len(values)):
        for item in range(len(highest)):
            highest[item] = max(highest[item], values[label, item])
    for label in range(len(values)):
        for item in range(len(highest)):
            values[label, item] = max(values[label, item] - highest[item], -200.0)


@kernel
def _over_total(values: Floats, totals: Floats) -> None:
    totals[:] = 0
    for label in range(len(values)):
        for item in range(len(totals)):
            totals[item] += values[label, item]
    for label in range(len(values)):
        for item in range(len(totals)):
            values[label, item] /= totals[item]


@kernel
def _log_odds(features: Floats, coefficients: Floats, log_odds: Floats) -> None:
    n_features, n_classes, n_items = features.shape
    for label in range(n_classes):
        log_odds[label] = coefficients[n_features + label]
        for feature in range(n_features):
            coefficient = coefficients[feature]
            for item in range(n_items):
                log_odds[label, item] += coefficient * features[feature, label, item]


@kernel
def _slopes(features: Floats, before: Floats, likelihoods: Floats, totals: Floats, slopes: Floats) -> None:
    """Of each item's log likelihood, by each coefficient."""
    n_features, n_classes, n_items = features.shape
    totals[:], slopes[:n_features] = 0, 0
    for label in range(n_classes):
        for item in range(n_items):
            totals[item] += before[label, item] * likelihoods[label, item]
    for label in range(n_classes):
        surprises = slopes[n_features + label]
        for item in range(n_items):
            surprises[item] = before[label, item] * (likelihoods[label, item] / totals[item] - 1)
        for feature in range(n_features):
            for item in range(n_items):
                slopes[feature, item] += surprises[item] * features[feature, label, item]
