"""What the fusion made of a ledger, and the probabilities that it states to people."""

from dataclasses import dataclass

import numpy as np

from alp_gym.buyer.fusion.base import Fused
from alp_gym.buyer.fusion.stacked.panel import LEAST_CHECKS, Panel
from alp_gym.buyer.fusion.stacked.regression import Regression, fitting_sample, softmax
from alp_gym.items import Floats

# Below 1, since the second stage has already been fitted to the same trusted answers.
SHARPNESS, SHARPNESS_SD = 0.9, 0.3
# An item's answers may all be wrong together, and then only its features know. Steeper odds offset this.
JUDGES_SHARE, STEEPENING = 0.07, 1.13
JUDGES_SHARE_UNCHECKED = 0.47


@dataclass(frozen=True, eq=False)
class Reading:
    """The arrays are labeled items × classes."""

    panel: Panel
    probabilities: Floats
    unanchored: Floats
    """The probabilities without each item's own trusted or anchor answers."""
    by_features: Floats
    """The same without any of its answers."""
    judged: Floats
    """The judge's held-out scores."""
    pool_judged: Floats
    """The same for the whole pool."""
    fused: Fused
    anchor: int | None = None
    pool_anchor_judged: Floats | None = None
    """The scores of a judge that learnt from the anchor alone."""
    suspicion: float = 0.0
    """From 0 to 1: how plainly that judge knows what all the other answers miss."""


def stated(reading: Reading) -> Floats:
    """The reading's own probabilities suit learning and choosing. These are meant to be calibrated."""
    panel = reading.panel
    chances = softmax(STEEPENING * _sharpness(reading) * np.log(reading.probabilities + 1e-12))
    # Where only the judge has checked a source, a disagreement may be the fault of either.
    is_checked = np.bincount(panel.sources, panel.is_compared, panel.n_sources) >= LEAST_CHECKS
    is_open = np.bincount(panel.positions, is_checked[panel.sources] | panel.is_compared, panel.n_items) == 0
    shares = np.where(is_open, JUDGES_SHARE_UNCHECKED, JUDGES_SHARE)[:, None]
    return panel.settle(chances + shares * (reading.by_features - chances))


def _sharpness(reading: Reading) -> float:
    """What the log odds have to be multiplied by, to fit the trusted answers."""
    panel = reading.panel
    checked = np.flatnonzero(np.isin(panel.settled, panel.positions))
    checked = checked[fitting_sample(len(checked))]
    regression = Regression.starting_at(
        [SHARPNESS], [SHARPNESS_SD], np.zeros(panel.n_classes), 1e-6, rising=1
    )
    logs = np.log(reading.unanchored[panel.settled[checked]] + 1e-12)
    regression.improve(logs[:, :, None], panel.truths[checked], 5)
    return float(regression.coefficients[0])
