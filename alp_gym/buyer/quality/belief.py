"""The belief about quality that the observation, `alp-bayes` and campaigns share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from alp_gym.buyer.quality.calibration import HYPOTHESES, calibrate, hypothesis_prior
from alp_gym.buyer.quality.tracking import (
    CHANGES_PER_BUDGET,
    QUALITIES,
    QUALITY_PRIOR,
    QUALITY_STEP,
    Evidence,
    track,
)
from alp_gym.items import Floats

if TYPE_CHECKING:
    from alp_gym.buyer.requester import Requester

_CELL_EDGES = np.append(QUALITIES, QUALITIES[-1] + QUALITY_STEP) - QUALITY_STEP / 2


@dataclass(frozen=True, eq=False)
class QualityBelief:
    probabilities: Floats
    """Levels × QUALITIES: how likely each quality is for the next batch."""
    leans: Floats
    """For each bought label, 2 P(truly positive) − 1 as judged by the model alone."""
    evidence: Evidence

    @cached_property
    def mean(self) -> Floats:
        return self.probabilities @ QUALITIES

    @property
    def sd(self) -> Floats:
        return np.sqrt(np.maximum(self.probabilities @ QUALITIES**2 - self.mean**2, 0))

    def interval(self, mass: float = 0.9) -> tuple[Floats, Floats]:
        tails = [(1 - mass) / 2, (1 + mass) / 2]
        bounds = [np.interp(tails, np.append(0, np.cumsum(row)), _CELL_EDGES) for row in self.probabilities]
        low, high = np.clip(bounds, 0.5, 1).T
        return low, high

    @cached_property
    def sharpness(self) -> float:
        """From 0 to 1: what a label tells about its level's quality, where a gold check tells 1."""
        return float(self.leans @ self.leans) / max(len(self.leans), 1)

    @cached_property
    def average_quality(self) -> float:
        """Of all labels bought so far."""
        agreement = self.leans @ (2.0 * self.evidence.labels - 1)
        prior_labels, prior_slope = 3, 2 * (QUALITY_PRIOR @ QUALITIES) - 1
        slope = (agreement + prior_labels * prior_slope) / (self.leans @ self.leans + prior_labels)
        return float(min(max((1 + slope) / 2, QUALITIES[0]), QUALITIES[-1]))

    @cached_property
    def purchase_quality(self) -> Floats:
        """Each purchase's quality, in the light of earlier and later ones at its level."""
        evidence = self.evidence
        log_likelihoods = evidence.gold_checks @ np.log([QUALITIES, 1 - QUALITIES])
        signed_leans = self.leans * (2.0 * evidence.labels - 1)
        np.add.at(log_likelihoods, evidence.batches, np.log1p(np.outer(signed_leans, 2 * QUALITIES - 1)))
        likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True, initial=-np.inf))
        shares = np.append(0, evidence.shares_spent[:-1])
        posteriors = likelihoods / QUALITY_PRIOR
        for level in np.unique(evidence.levels):
            batches = np.flatnonzero(evidence.levels == level)
            for order in (batches, batches[::-1]):
                posteriors[order] *= _predictions(likelihoods[order], shares[order])
        return posteriors @ QUALITIES / posteriors.sum(axis=1)


def believe(requester: Requester) -> QualityBelief:
    bought = slice(requester.n_gold, None)
    bins, leans = calibrate(requester.held_out_scores())
    evidence = Evidence(
        bins[bought],
        requester.labels[bought],
        requester.batches[bought],
        requester.purchase_levels,
        requester.spent_after / requester.terms.budget_micros,
        requester.gold_checks,
    )
    weights = hypothesis_prior(requester.n_labels)
    for position in range(requester.n_gold):
        weights *= (
            1 + (2 * QUALITIES[-1] - 1) * (2.0 * requester.labels[position] - 1) * leans[bins[position]]
        )
        weights /= weights.sum()
    beliefs = np.zeros((requester.n_levels, len(QUALITIES), HYPOTHESES), np.float32)
    track(evidence, leans, beliefs, weights, np.zeros(requester.n_levels), np.empty(HYPOTHESES, np.float32))
    weights /= weights.sum()
    return QualityBelief(beliefs @ weights, (leans @ weights)[evidence.bins], evidence)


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
