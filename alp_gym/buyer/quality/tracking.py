"""Following each level's quality through the ledger, under every calibration hypothesis at once.

A label agrees with the true class with chance q, so the chance of a positive label is
(1 + (2q − 1) × lean) / 2. Quality lies on a grid and, as money is spent, is now and then drawn anew.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Floats, Rows
from alp_gym.support.jit import kernel, part

QUALITY_STEP = 0.04
QUALITIES = 0.5 + QUALITY_STEP * np.arange(13)
QUALITY_PRIOR = np.full(len(QUALITIES), 1 / len(QUALITIES))
CHANGES_PER_BUDGET = 2.0
# Often enough that a product of likelihoods stays within float32's range.
LABELS_PER_RESCALE = 16

Singles = NDArray[np.float32]


class Evidence(NamedTuple):
    """The first three have an entry per bought label, and the others one per batch."""

    bins: Rows
    labels: Rows
    batches: Rows
    levels: Rows
    shares_spent: Floats
    gold_checks: Rows


@kernel
def track(
    evidence: Evidence,
    leans: Singles,
    beliefs: Singles,
    weights: Floats,
    last_shares: Floats,
    totals: Singles,
) -> None:
    """Fills `beliefs` (levels × qualities × hypotheses) for now, and updates the hypotheses' `weights`."""
    for level in range(len(beliefs)):
        _let_change(beliefs[level], np.inf)
    label = 0
    share = 0.0
    for batch, level in enumerate(evidence.levels):
        belief = beliefs[level]
        _let_change(belief, share - last_shares[level])
        last_shares[level], share = share, evidence.shares_spent[batch]
        seen = 0
        while label < len(evidence.batches) and evidence.batches[label] == batch:
            _observe(belief, leans[evidence.bins[label]], evidence.labels[label])
            label, seen = label + 1, seen + 1
            if seen % LABELS_PER_RESCALE == 0:
                _rescale(belief, weights, totals)
        right, checks = evidence.gold_checks[batch, 0], evidence.gold_checks[batch].sum()
        for check in range(checks):
            # Right and wrong answers are interleaved, since a long run of either would hit the floor.
            is_right = (check + 1) * right // checks > check * right // checks
            _observe(belief, leans[-1 if is_right else -2], 1)
            _rescale(belief, weights, totals)
        _rescale(belief, weights, totals)
    for level in range(len(beliefs)):
        _let_change(beliefs[level], share - last_shares[level])


@part
def _let_change(belief: Singles, share_passed: float) -> None:
    kept = np.exp(-CHANGES_PER_BUDGET * share_passed)
    for quality in range(len(belief)):
        redrawn = np.float32((1 - kept) * QUALITY_PRIOR[quality])
        for hypothesis in range(belief.shape[1]):
            belief[quality, hypothesis] = np.float32(kept) * belief[quality, hypothesis] + redrawn


@part
def _observe(belief: Singles, leans: Singles, label: int) -> None:
    for quality in range(len(belief)):
        slope = np.float32((2 * QUALITIES[quality] - 1) * (1 if label else -1))
        for hypothesis in range(len(leans)):
            belief[quality, hypothesis] *= np.float32(1) + slope * leans[hypothesis]


@part
def _rescale(belief: Singles, weights: Floats, totals: Singles) -> None:
    """Makes each hypothesis's belief sum to 1, and moves the likelihood into its weight."""
    totals[:] = 0
    for quality in range(len(belief)):
        for hypothesis in range(len(totals)):
            totals[hypothesis] += belief[quality, hypothesis]
    for quality in range(len(belief)):
        for hypothesis in range(len(totals)):
            belief[quality, hypothesis] = max(
                belief[quality, hypothesis] / totals[hypothesis], np.float32(1e-12)
            )
    total = 0.0
    for hypothesis in range(len(totals)):
        weights[hypothesis] *= totals[hypothesis]
        total += weights[hypothesis]
    for hypothesis in range(len(totals)):
        weights[hypothesis] = max(weights[hypothesis] / total, 1e-250)
