"""Logistic regression on classes that are known only through the likelihood of some answers.

Arrays of items × classes are kept in Fortran order, in which NumPy's loops run along the items. In C order
they would run along rows of two, several times slower.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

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
        return _into_chances(log_odds)

    def improve(self, features: Floats, likelihoods: Floats, steps: int, now: Floats | None = None) -> None:
        """Steps toward the most probable coefficients. Their fixed number keeps the result reproducible.

        `now` is `chances(features)`, where the caller has that.
        """
        features, likelihoods = np.asfortranarray(features), np.asfortranarray(likelihoods)
        slopes, totals = np.empty((len(self.coefficients), len(features))), np.empty(len(features))
        for _ in range(steps):
            before, now = self.chances(features) if now is None else np.asfortranarray(now), None
            _slopes(features.T, before.T, likelihoods.T, totals, slopes)
            gradient, curvature = slopes.sum(axis=1), slopes @ slopes.T
            _add_prior(self.prior_mean, self.prior_sd, self.coefficients, self.rising, gradient, curvature)
            _take_step(dposv(curvature, gradient)[1], self.rising, self.coefficients)


def fitting_sample(n_items: int) -> slice:
    """A few coefficients need no more items than this."""
    return slice(None, None, n_items // MOST_TO_FIT + 1)


def softmax(log_odds: Floats) -> Floats:
    return _into_chances(np.array(log_odds, np.float64, order="F"))


def _into_chances(log_odds: Floats) -> Floats:
    """In place."""
    by_class, room = log_odds.T, np.empty(len(log_odds))
    _less_highest(by_class, room)
    _over_total(np.exp(by_class, out=by_class), room)
    return log_odds


def combined(chances: Floats, likelihoods: Floats) -> Floats:
    """Bayes's rule, row by row."""
    products = np.multiply(chances, likelihoods, order="F")
    _over_total(products.T, np.empty(len(products)))
    return products


@kernel
def _add_prior(
    mean: Floats, sd: Floats, coefficients: Floats, rising: int, gradient: Floats, curvature: Floats
) -> None:
    """It also holds still each rising weight that is at 0 and would fall."""
    for index in range(len(coefficients)):
        gradient[index] += (mean[index] - coefficients[index]) / sd[index] ** 2
        is_held = index < rising and coefficients[index] <= 0 and gradient[index] < 0
        curvature[index, index] += 1 / sd[index] ** 2 + 1e12 * is_held


@kernel
def _take_step(step: Floats, rising: int, coefficients: Floats) -> None:
    shortening = 1.0
    for change in step:
        shortening = max(shortening, abs(change) / LONGEST_STEP)
    for index in range(len(coefficients)):
        coefficients[index] += step[index] / shortening
        if index < rising:
            coefficients[index] = max(coefficients[index], 0)


# These kernels take their arrays transposed, with the items last.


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
