"""The first stage: the judge and the answers take turns to say how far the other can be believed."""

from __future__ import annotations

import numpy as np

from alp_gym.buyer.fusion.stacked.hints import agreement, agreements, hedged
from alp_gym.buyer.fusion.stacked.panel import FIRST_SKILL, Panel
from alp_gym.buyer.fusion.stacked.regression import Regression, fitting_sample, softmax
from alp_gym.items import Floats, Rows

TURNS_BY_SOURCE = 4
TURNS_IN_DETAIL = 2
PLAIN_Z = 2
# The judge's weight that is expected of many good labels, and the signal that earns 71% of it.
FULL_SLOPE = 2.0
HALF_SIGNAL = 40
SLOPE_SD = 0.4
ITEMS_TO_FREE_SLOPE = 100
INTERCEPT_SD = 1.4


def weigh(panel: Panel, hint: Floats, all_labels: Rows) -> Floats:
    """Fits the panel's skills, and gives the judge's log odds for each item."""
    n_items, n_classes = hint.shape
    features, sample = _oriented(panel, hint)[:, :, None], fitting_sample(n_items)
    said_counts = np.bincount(all_labels, minlength=n_classes)
    shares = np.log(said_counts + 2.0)
    # Weak answers and a strong judge fit as well as the reverse, so few items must not move the slope far.
    slope_sd = SLOPE_SD * min(1, np.sqrt(n_items / ITEMS_TO_FREE_SLOPE))
    calibration = Regression.starting_at([0.0], [slope_sd], shares - shares.mean(), INTERCEPT_SD, rising=1)
    mix = said_counts / len(all_labels)
    for turn in range(TURNS_BY_SOURCE + TURNS_IN_DETAIL):
        said = panel.log_odds()
        signal = np.sum(panel.chances_known()) ** 2 / n_items * 2 * (1 - mix @ mix) / (n_classes - 1)
        calibration.prior_mean[0] = FULL_SLOPE * np.sqrt(signal / (signal + HALF_SIGNAL))
        calibration.improve(features[sample], panel.settle(softmax(said))[sample], 2 if turn else 5)
        prior = hedged(calibration.log_odds(features))
        mix = np.exp(prior).mean(axis=0)
        panel.compare(prior + said)
        panel.learn(in_detail=turn >= TURNS_BY_SOURCE)
    return prior


def _oriented(panel: Panel, hint: Floats) -> Floats:
    """A judge that learnt from inverted answers has two classes swapped. Dearer sources count more."""
    if panel.n_classes > 2:
        return hint
    by_source = agreements(panel.sources, panel.labels, hint[panel.positions], panel.n_sources)
    trusted = agreement(panel.truths.argmax(axis=1), hint[panel.settled])
    votes = np.tanh(by_source / 2) @ (1 + panel.source_ranks) + trusted * abs(trusted)
    if votes >= 0 or by_source.max(initial=0) <= PLAIN_Z:
        return hint
    panel.start(FIRST_SKILL * np.tanh(-by_source / 2))
    return -hint
