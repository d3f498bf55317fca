"""Hypotheses on what a held-out score says about the true class.

Under each, an item's *lean*, 2 P(truly positive | score) − 1, is a sigmoid of the standardised
score. Hypotheses differ in the sigmoid's steepness and in the share of positives that it implies.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats, Rows
from alp_gym.support.jit import kernel

SCORE_BINS = 24
BINS_PER_DEVIATION = 4
GOLD_BINS = 2
"""After the score bins: a label known to be wrong, and one known to be right."""

STEEPNESS = np.array([0.25, 0.55, 1.0, 1.7, 3.0])
PREVALENCE = np.array([0.02, 0.06, 0.11, 0.18, 0.28, 0.39, 0.5, 0.61, 0.72, 0.82, 0.89, 0.94, 0.98])
PREVALENCE_PRIOR = np.array([0.3, 0.6, 1, 1, 1.2, 1.5, 2, 1.5, 1.2, 1, 1, 0.6, 0.3])
HYPOTHESES = len(STEEPNESS) * len(PREVALENCE)

# Most tasks are learnable: a model of many labels that predicts none of them points to bad labels.
TRAINED_STEEPNESS = 1.7
LABELS_TO_TRAIN = 100
STEEPNESS_LOG_SPREAD = 0.6

_BIN_CENTRES = (np.arange(SCORE_BINS) + 0.5 - SCORE_BINS / 2) / BINS_PER_DEVIATION
_ODDS = np.exp(2 * np.outer(_BIN_CENTRES, np.repeat(STEEPNESS, len(PREVALENCE)))).astype(np.float32)
_PREVALENCES = np.tile(PREVALENCE, len(STEEPNESS))


# Among more than two classes, a hypothesis is a power of the scores.
POWERS = np.array([0.25, 0.5, 1, 2, 4, 8, 16])
TRAINED_POWER = 2.0


class Calibration(NamedTuple):
    bins: Rows
    leans: NDArray[np.float32]
    """Bins, the gold ones last, × hypotheses."""
    prior: Floats
    concentrations: Floats | float = 0.0


def _hypothesis_prior(n_labels: int) -> Floats:
    expected = TRAINED_STEEPNESS * math.sqrt((n_labels + 1) / (n_labels + LABELS_TO_TRAIN))
    steepness = np.exp(-0.5 * (np.log(STEEPNESS / expected) / STEEPNESS_LOG_SPREAD) ** 2)
    return (steepness[:, None] * PREVALENCE_PRIOR).ravel()


def calibrate(scores: Floats) -> Calibration:
    """For two classes. It has a bin for each score."""
    bins = np.empty(len(scores), np.int64)
    shares = np.zeros(SCORE_BINS)
    _bin(scores, bins, shares)
    leans = np.empty((SCORE_BINS + GOLD_BINS, HYPOTHESES), np.float32)
    _fit_leans(shares, _ODDS, _PREVALENCES, np.empty((2, HYPOTHESES), np.float32), leans)
    return Calibration(bins, leans, _hypothesis_prior(len(scores)))


def calibrate_classes(scores: Floats, positions: Rows, labels: Rows) -> Calibration:
    """For more classes. Each of `labels` is a bin of its own, and `positions` gives its row of `scores`."""
    n_classes = scores.shape[1]
    leans = np.empty((len(labels) + GOLD_BINS, len(POWERS)), np.float32)
    squares = np.zeros(len(POWERS))
    _class_leans(scores, positions, labels, np.empty(n_classes), leans, squares)
    leans[-2], leans[-1] = -1, n_classes - 1
    concentrations = np.maximum(n_classes * squares / max(len(labels), 1) - 1, 0) / (n_classes - 1)
    prior = np.exp(-0.5 * (np.log(POWERS / TRAINED_POWER) / STEEPNESS_LOG_SPREAD) ** 2)
    return Calibration(np.arange(len(labels)), leans, prior, concentrations)


@kernel
def _class_leans(
    scores: Floats,
    positions: Rows,
    labels: Rows,
    powered: Floats,
    leans: NDArray[np.float32],
    squares: Floats,
) -> None:
    """Each of POWERS is twice the one before, so squaring leads from one to the next."""
    for index, position in enumerate(positions):
        total = 0.0
        for label in range(len(powered)):
            powered[label] = np.sqrt(np.sqrt(scores[position, label] + 0.1 / len(powered)))
            total += powered[label]
        for power in range(len(squares)):
            leans[index, power] = len(powered) * powered[labels[index]] / total - 1
            scale, total = 1 / total, 0.0
            for label in range(len(powered)):
                powered[label] = (powered[label] * scale) ** 2
                total += powered[label]
            squares[power] += total


@kernel
def _bin(scores: Floats, bins: NDArray[np.int64], shares: Floats) -> None:
    mean = variance = 0.0
    for score in scores:
        mean += score / len(scores)
    for score in scores:
        variance += (score - mean) ** 2 / len(scores)
    scale = BINS_PER_DEVIATION / np.sqrt(variance) if variance > 1e-18 else 0.0
    for index, score in enumerate(scores):
        bins[index] = min(max(int((score - mean) * scale + SCORE_BINS / 2), 0), SCORE_BINS - 1)
        shares[bins[index]] += 1 / len(scores)


@kernel
def _fit_leans(
    shares: Floats,
    odds: NDArray[np.float32],
    prevalences: Floats,
    scratch: NDArray[np.float32],
    leans: NDArray[np.float32],
) -> None:
    """Scales each hypothesis's odds, by bisection, until they imply its share of positives."""
    scale, mean_lean = scratch[0], scratch[1]
    one = np.float32(1)
    scale[:] = 1
    step = 1e4
    for _ in range(9):
        mean_lean[:] = 0
        for score_bin in range(SCORE_BINS):
            share = np.float32(shares[score_bin])
            for hypothesis in range(len(scale)):
                scaled = scale[hypothesis] * odds[score_bin, hypothesis]
                leans[score_bin, hypothesis] = (scaled - one) / (scaled + one)
                mean_lean[hypothesis] += share * leans[score_bin, hypothesis]
        for hypothesis in range(len(scale)):
            scale[hypothesis] *= step if mean_lean[hypothesis] < 2 * prevalences[hypothesis] - 1 else 1 / step
        step = np.sqrt(step)
    leans[SCORE_BINS], leans[SCORE_BINS + 1] = -1, 1
