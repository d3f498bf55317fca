"""The belief about quality that the observation, `alp-bayes` and campaigns share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alp_gym.buyer.batches import Batches
from alp_gym.buyer.quality.calibration import calibrate, calibrate_classes
from alp_gym.buyer.quality.tracking import (
    CHANGES_PER_BUDGET,
    QUALITIES,
    QUALITY_PRIOR,
    QUALITY_STEP,
    Evidence,
    track,
)
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows

_CELL_EDGES = np.append(QUALITIES, QUALITIES[-1] + QUALITY_STEP) - QUALITY_STEP / 2


@dataclass(frozen=True, eq=False)
class QualityBelief:
    """QUALITIES run from chance to nearly perfect. Among more than two classes, chance is below 0.5, so
    `mean`, `sd`, `interval` and `purchase_quality` stretch that scale to give shares of right labels."""

    probabilities: Floats
    """Levels × QUALITIES: how likely each quality is for the next batch."""
    leans: Floats
    """For each bought label, 2 P(truly positive) − 1 as judged by the model alone.

    Among K > 2 classes it is K P(the label's own class) − 1, and every label counts as positive.
    """
    evidence: Evidence
    purchases: Rows
    """For each batch."""
    n_classes: int
    concentration: float
    """Among more than two classes: the calibrated scores' mean sum of squares, from 0 at chance to 1."""

    @cached_property
    def two_class_mean(self) -> Floats:
        return self.probabilities @ QUALITIES

    @property
    def two_class_sd(self) -> Floats:
        return np.sqrt(np.maximum(self.probabilities @ QUALITIES**2 - self.two_class_mean**2, 0))

    @property
    def mean(self) -> Floats:
        return self._stretched(self.two_class_mean)

    @property
    def sd(self) -> Floats:
        return self.two_class_sd * (2 - 2 / self.n_classes)

    def interval(self, mass: float = 0.9) -> tuple[Floats, Floats]:
        tails = [(1 - mass) / 2, (1 + mass) / 2]
        bounds = [np.interp(tails, np.append(0, np.cumsum(row)), _CELL_EDGES) for row in self.probabilities]
        low, high = self._stretched(np.clip(bounds, 0.5, 1)).T
        return low, high

    @cached_property
    def sharpness(self) -> float:
        """From 0 to 1: what a label tells about its level's quality, where a gold check tells 1."""
        if self.n_classes > 2:
            return self.concentration
        return float(self.leans @ self.leans) / max(len(self.leans), 1)

    @cached_property
    def average_quality(self) -> float:
        """Of all labels bought so far, on the scale of two classes."""
        agreement, perfect = self.leans @ (2.0 * self.evidence.labels - 1), float(self.leans @ self.leans)
        if self.n_classes > 2:
            agreement, perfect = agreement / (self.n_classes - 1), len(self.leans) * self.concentration
        prior_labels, prior_slope = 3, 2 * (QUALITY_PRIOR @ QUALITIES) - 1
        slope = (agreement + prior_labels * prior_slope) / (perfect + prior_labels)
        return float(min(max((1 + slope) / 2, QUALITIES[0]), QUALITIES[-1]))

    @property
    def purchase_quality(self) -> Floats:
        """Each purchase's quality, in the light of earlier and later ones at its level."""
        return np.bincount(self.purchases, self.batch_quality) / np.bincount(self.purchases)

    @cached_property
    def batch_quality(self) -> Floats:
        evidence = self.evidence
        right = (1 + (2 * QUALITIES - 1) * (self.n_classes - 1)) / 2
        log_likelihoods = evidence.gold_checks @ np.log([right, 1 - QUALITIES])
        signed_leans = self.leans * (2.0 * evidence.labels - 1)
        np.add.at(log_likelihoods, evidence.batches, np.log1p(np.outer(signed_leans, 2 * QUALITIES - 1)))
        likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True, initial=-np.inf))
        shares = np.append(0, evidence.shares_spent[:-1])
        posteriors = likelihoods / QUALITY_PRIOR
        for level in np.unique(evidence.levels):
            batches = np.flatnonzero(evidence.levels == level)
            for order in (batches, batches[::-1]):
                posteriors[order] *= _predictions(likelihoods[order], shares[order])
        return self._stretched(posteriors @ QUALITIES / posteriors.sum(axis=1))

    def _stretched(self, quality: Floats) -> Floats:
        return quality if self.n_classes == 2 else 1 - (1 - quality) * (2 - 2 / self.n_classes)


def believe(batches: Batches, gold: Rows, scores: Floats, terms: Terms) -> QualityBelief:
    """`scores` are held out, and have an entry per labeled item. The first of those have `gold` labels."""
    positions, labels, numbers = batches.positions, batches.labels, batches.numbers
    gold_checks = np.zeros((len(batches), 2), np.int64)
    if len(gold) and (is_check := positions < len(gold)).any():
        is_wrong = labels[is_check] != gold[positions[is_check]]
        np.add.at(gold_checks, (numbers[is_check], is_wrong.astype(np.int64)), 1)
        positions, labels, numbers = positions[~is_check], labels[~is_check], numbers[~is_check]

    if terms.n_classes == 2:
        calibration = calibrate(scores)
        gold_bins, bins = calibration.bins[: len(gold)], calibration.bins[positions]
    else:
        calibration = calibrate_classes(
            scores, np.append(np.arange(len(gold)), positions), np.append(gold, labels)
        )
        gold_bins, bins = np.split(calibration.bins, [len(gold)])
        gold, labels = np.ones_like(gold), np.ones_like(labels)
    leans, weights = calibration.leans, calibration.prior
    for label, gold_bin in zip(gold.tolist(), gold_bins.tolist(), strict=True):
        weights *= 1 + (2 * QUALITIES[-1] - 1) * (2.0 * label - 1) * leans[gold_bin]
        weights /= weights.sum()

    shares_spent = batches.spent_after / terms.budget_nanos
    evidence = Evidence(bins, labels, numbers, batches.levels, shares_spent, gold_checks)
    n_levels = len(terms.sources)
    beliefs = np.zeros((n_levels, len(QUALITIES), len(weights)), np.float32)
    track(evidence, leans, beliefs, weights, np.zeros(n_levels), np.empty(len(weights), np.float32))
    weights /= weights.sum()
    return QualityBelief(
        beliefs @ weights,
        (leans @ weights)[bins],
        evidence,
        batches.purchases,
        terms.n_classes,
        float(np.sum(calibration.concentrations * weights)),
    )


def _predictions(likelihoods: Floats, shares: Floats) -> Floats:
    """The belief about each purchase given those before it in this order."""
    predictions = np.empty_like(likelihoods)
    belief, previous_share = QUALITY_PRIOR, shares[0]
    for index, share in enumerate(shares):
        kept = np.exp(-CHANGES_PER_BUDGET * abs(share - previous_share) - 1e-9)
        predictions[index] = kept * belief + (1 - kept) * QUALITY_PRIOR
        belief, previous_share = predictions[index] * likelihoods[index], share
        belief /= belief.sum()
    return predictions
