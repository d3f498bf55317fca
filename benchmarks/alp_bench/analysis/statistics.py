"""Intervals and tests over paired repetitions."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from alp_gym.items import Floats
from alp_gym.support.seeding import stream

RESAMPLES = 10_000
CURVE_RESAMPLES = 2_000
# With fewer values the bootstrap is far too sure of itself.
LEAST_TO_RESAMPLE = 5
SIGNIFICANCE = 0.05


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float = np.nan
    high: float = np.nan


def mean_margin(values: Floats) -> Floats:
    """Half of Student's t interval for the mean along the first axis. It holds for few values too."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return stdtrit(len(values) - 1, 1 - SIGNIFICANCE / 2) * values.std(axis=0, ddof=1) / np.sqrt(len(values))


def mean_estimate(values: Floats) -> Estimate:
    """NaN stands for no value."""
    values = values[~np.isnan(values)]
    mean, margin = float(values.mean()) if len(values) else np.nan, float(mean_margin(values))
    return Estimate(mean, mean - margin, mean + margin)


class PValues(NamedTuple):
    different: float
    lower: float


def p_values(differences: Floats) -> PValues:
    """Student's paired test, which is below 5% exactly where `mean_estimate`'s interval leaves out zero."""
    mean, count = differences.mean(), len(differences)
    if count < 2 or np.isnan(mean):
        return PValues(np.nan, np.nan)
    if not differences.any():
        return PValues(1.0, 1.0)
    t = mean * np.sqrt(count) / max(differences.std(ddof=1), 1e-12 * abs(mean))
    return PValues(float(2 * stdtr(count - 1, -abs(t))), float(stdtr(count - 1, t)))


def interquartile_mean(scores: Floats) -> Estimate:
    """Of settings × players × repetitions, as rliable computes it. Settings without scores are left out."""
    count = scores.shape[-1]
    order = np.argsort(scores, axis=None)[: np.count_nonzero(scores == scores)]
    if not len(order):
        return Estimate(np.nan)
    # Each resample holds each score some number of times, and keeps those that fall in its middle half.
    ends = np.cumsum(with_resamples(count)[:, order % count], axis=1)
    cut = len(order) // 4
    kept = np.diff(ends.clip(cut, len(order) - cut), axis=1, prepend=cut)
    means = kept @ scores.flat[order] / (len(order) - 2 * cut)
    return percentile_estimate(means[0], means[1:])


def probability_of_improvement(own: Floats, others: Floats) -> Estimate:
    """That one of `own` beats one of `others` in a random setting, as rliable computes it. A tie is half."""
    wins = np.mean(
        [
            np.sign(first[:, None] - second)
            for a, b in zip(own, others, strict=True)
            for first in a
            for second in b
        ],
        axis=0,
    )
    weights = with_resamples(len(wins)) / len(wins)
    chances = (1 + np.sum(weights @ wins * weights, axis=1)) / 2
    return percentile_estimate(chances[0], chances[1:])


def percentile_estimate(value: float, resampled: Floats) -> Estimate:
    """Widened to hold `value` if need be: resampling raises a curve's peak, and so lowers savings."""
    if not len(resampled):
        return Estimate(value)
    low, high = np.quantile(resampled, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def with_resamples(n: int) -> Floats:
    """A row that counts each repetition once, and then a row for each resample."""
    return np.vstack([np.ones(n), resample_counts(n, CURVE_RESAMPLES)])


@functools.lru_cache(maxsize=8)
def resample_counts(n: int, resamples: int) -> Floats:
    """How often each resample (a row) draws each repetition. The same for all agents, to keep pairs."""
    size = resamples if n >= LEAST_TO_RESAMPLE else 0
    return stream(0, "bootstrap").multinomial(n, np.full(n, 1 / n), size).astype(np.float64)


def bca_p_values(differences: Floats) -> tuple[float, float]:
    """One-sided p-values of a mean above zero and of one below: where a BCa bound would just touch zero."""
    means = resample_counts(len(differences), RESAMPLES) @ differences / len(differences)
    if not len(means):
        return np.nan, np.nan
    if not differences.any():
        return 1.0, 1.0
    # Differences that all have one sign give no resample past zero, yet chance alone does that once in 2^n.
    least = max(1 / (RESAMPLES + 1), 0.5 ** len(differences))
    below_zero = _share_below(means, 0.0)
    p_above = below_zero
    if 0 < below_zero < 1:
        centred = differences - differences.mean()
        acceleration = np.sum(centred**3) / (6 * np.sum(centred**2) ** 1.5)
        bias = ndtri(_share_below(means, differences.mean()))
        shifted = ndtri(below_zero) - bias
        p_above = float(ndtr(shifted / (1 + acceleration * shifted) - bias))
    return max(p_above, least), max(1 - p_above, least)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    corrected = np.empty_like(p_values)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _share_below(values: Floats, threshold: float) -> float:
    return float(np.mean(values < threshold) + np.mean(values == threshold) / 2)
