"""The model to keep: trained on the fused labels, with its scores turned into probabilities."""

from functools import cached_property

import numpy as np

from alp_agents.campaign.buying.view import View
from alp_agents.campaign.reporting.calibration import Calibration, thresholds_for
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.support.checks import number_between
from alp_gym.support.errors import InputError
from alp_gym.support.metrics import as_probabilities

LEAST_WEIGHT = 0.2
"""Below this share of the best labels' weight, an item's answers are as good as none."""


class FinalModel:
    """`view` must have our own fusion."""

    def __init__(self, view: View) -> None:
        self.view, self.requester = view, view.requester
        self.reading = self.requester.reading()
        self.weights = self.reading.panel.item_weights()
        self.in_model = self.weights >= LEAST_WEIGHT

    @property
    def has_learnt(self) -> bool:
        return len(np.unique(self.view.requester.ledger.labels)) > 1

    @cached_property
    def scores(self) -> Floats:
        return unseen_scores(self.requester)

    @cached_property
    def calibration(self) -> Calibration:
        if not self.has_learnt:
            raise InputError(
                "a model needs labels of at least two classes, and the campaign has none such yet"
            )
        return Calibration.fit(self.scores[self.requester.rows], self.reading.probabilities, self.weights)

    def thresholds(self, stated: float | None = None) -> Floats:
        """`stated` is the user's own, for the second of two classes."""
        if stated is None:
            return thresholds_for(self.calibration(self.scores), self.view.shares)
        if self.requester.n_classes != 2:
            raise InputError("a threshold is for two classes. With more, decide from the probabilities")
        return np.array([0.5, number_between(stated, "threshold", 1e-9, 1 - 1e-9)])


def unseen_scores(requester: Requester) -> Floats:
    """Pool × classes, each from a model that did not see that item's label."""
    scores = requester.pool_probabilities().copy()
    scores[requester.rows] = as_probabilities(requester.held_out_scores())
    return scores
