"""Checking the cheapest level against the dearer ones.

A model learns a level's mistakes and then agrees with it. So a constant, one-sided or inverted level looks
good to the belief about quality, and only a dearer level's labels can show what it is.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Labels, Rows
from alp_gym.support.metrics import as_probabilities

Verdict = Literal["clear", "unchecked", "lopsided", "inverted"]

LABELS_TO_CHECK = 30
FIRST_CHECKS, CHECKS = 10, 20
MOST_LABELS = 200
REMEMBERED_SHARE = 0.4
# A faint suspicion is enough to buy a few more checks, and it takes a strong one to outlast many.
SUSPICIOUS_Z = ((CHECKS, 50, 150), (1.2, 2.2, 3.2))
# The first checks are enough if they plainly agree, and their classes fall much alike.
PLAIN_AGREEMENT_Z, ALIKE_Z = 0.7, 0.7


class Audit:
    """It keeps its last fit, since the labels that it compares seldom change."""

    def __init__(self) -> None:
        self._last: tuple[Any, Floats] | None = None

    def verdict(self, requester: Requester) -> Verdict:
        batches, is_cheapest = requester.batches, requester.payments == requester.payments.min()
        is_cheap = is_cheapest[batches.levels][batches.numbers]
        is_own = is_cheap & (batches.positions >= requester.n_gold)
        ages = (
            requester.spent_nanos - batches.spent_after[batches.numbers[is_own]]
        ) / requester.terms.budget_nanos
        n_recent = int(np.count_nonzero(ages < REMEMBERED_SHARE))
        # Markets change, so a level that was left long ago gets another batch.
        if not n_recent or len(ages) < LABELS_TO_CHECK or is_cheapest.all():
            return "clear"
        cheap = batches.positions[is_own][-max(n_recent, LABELS_TO_CHECK) :][:MOST_LABELS]
        dearer = np.union1d(np.arange(requester.n_gold), batches.positions[~is_cheap])[:MOST_LABELS]
        if len(dearer) < FIRST_CHECKS:
            return "unchecked"

        labels, limit = requester.labels, np.interp(len(dearer), *SUSPICIOUS_Z)
        agreement, error = _covariance(labels[dearer], self._taught_by(requester, cheap, dearer))
        favourite, even = np.bincount(labels[cheap]).argmax(), 1 / requester.n_classes
        lopsidedness = _lopsidedness(labels[cheap] == favourite, labels[dearer] == favourite)
        if len(dearer) < CHECKS:
            is_plain = agreement > PLAIN_AGREEMENT_Z * error and lopsidedness < ALIKE_Z
            return "clear" if is_plain else "unchecked"
        if agreement < -limit * error:
            return "inverted"
        if lopsidedness > limit:
            # Noise makes the dearer labels more even too. But it cannot make the favourite rare,
            if np.mean(labels[dearer] == favourite) < even - limit * np.sqrt(even * (1 - even) / len(dearer)):
                return "inverted"
            # and noisy labels follow the model less well.
            scores = as_probabilities(requester.held_out_scores())
            if _covariance(labels[dearer], scores[dearer])[0] >= _covariance(labels[cheap], scores[cheap])[0]:
                return "lopsided"
        return "clear"

    def _taught_by(self, requester: Requester, cheap: Rows, dearer: Rows) -> Floats:
        """What a model of the cheap labels alone makes of the dearer ones' items."""
        compared = requester.rows[dearer], requester.rows[cheap], requester.labels[cheap]
        state = requester.items, [each.tobytes() for each in compared]
        if self._last is None or self._last[0] != state:
            others = np.setdiff1d(np.arange(requester.n_labels), cheap)
            self._last = state, as_probabilities(requester.model.refit_scores(dearer, [others])[0])
        return self._last[1]


def _covariance(labels: Labels, scores: Floats) -> tuple[float, float]:
    """Of labels and scores, and its standard error if they had nothing to do with each other."""
    said = np.eye(scores.shape[1])[labels]
    said, scores = said - said.mean(axis=0), scores - scores.mean(axis=0)
    variance = np.sum((said.T @ said) * (scores.T @ scores)) / len(labels) ** 3
    return round(float(np.sum(said * scores)) / len(labels), 9), float(np.sqrt(max(variance, 0)))


def _lopsidedness(cheap: NDArray[np.bool_], dearer: NDArray[np.bool_]) -> float:
    """By how many standard errors the cheap labels favour their commonest class more than the dearer."""
    shares = np.mean(cheap), np.mean(dearer)
    pooled = np.average(shares, weights=(len(cheap), len(dearer)))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(cheap) + 1 / len(dearer)))
    return float((shares[0] - shares[1]) / error) if error else np.inf
