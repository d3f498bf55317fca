"""The model to keep: trained without the labels that proved worthless, with scores turned into chances."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Items
from alp_gym.learners import Learner

LEAST_RELATIVE_EDGE = 0.5
"""A label's edge is 2 × quality − 1. It is dropped below this share of the edge of the best labels."""
BEST_SHARE = 0.1
GOLD_QUALITY = 0.99


def label_quality(requester: Requester) -> Floats:
    """For each label, the estimated chance that one from its batch is right."""
    belief = requester.quality()
    bought = belief.batch_quality[belief.evidence.batches]
    return np.append(np.full(requester.n_gold, GOLD_QUALITY), bought)


def worth_keeping(requester: Requester) -> NDArray[np.bool_]:
    # Among labels that are all noise, dropping some would only keep those that agree by luck.
    if not _beats_chance(requester):
        return np.ones(requester.n_labels, bool)
    edges = 2 * label_quality(requester) - 1
    return np.asarray(edges >= LEAST_RELATIVE_EDGE * np.quantile(edges, 1 - BEST_SHARE))


def _beats_chance(requester: Requester) -> bool:
    """By three standard errors of the AUC that random scores would get."""
    positives = np.count_nonzero(requester.labels)
    pairs = positives * (requester.n_labels - positives)
    return bool(pairs and requester.held_out_auc() > 0.5 + 3 * np.sqrt((requester.n_labels + 1) / 12 / pairs))


class FinalModel:
    """Fits `learner`, which must be a fresh one for the requester's items."""

    def __init__(self, requester: Requester, learner: Learner) -> None:
        self._requester = requester
        self.kept = worth_keeping(requester)
        self.labels = requester.labels[self.kept]
        self.learner = learner
        learner.fit(requester.rows[self.kept], self.labels)

    def chances(self, items: Items) -> Floats:
        """Each item's chance of being truly positive."""
        return expit(self._log_odds(self.learner.score(self.learner.prepare(items))))

    def held_out_log_odds(self) -> Floats:
        """For each of the requester's labels, the odds of the positive class without that label."""
        dropped = self._requester.items.take(self._requester.rows[~self.kept])
        scores = np.empty(len(self.kept))
        scores[self.kept] = self.learner.held_out_scores()
        if len(dropped):
            scores[~self.kept] = self.learner.score(self.learner.prepare(dropped))
        return self._log_odds(scores)

    def _log_odds(self, scores: Floats) -> Floats:
        centre, slope, offset = self._calibration
        return slope * (scores - centre) + offset

    @cached_property
    def _calibration(self) -> tuple[float, float, float]:
        """Platt scaling that allows for wrong labels, which would otherwise pull every chance to a half."""
        scores = self.learner.held_out_scores()
        if not len(scores):
            return 0.5, 0.0, 0.0
        spread = max(scores.std(), 1e-9)
        standardised, signs = (scores - scores.mean()) / spread, 2.0 * self.labels - 1
        quality = label_quality(self._requester)[self.kept]

        def loss(line: Floats) -> float:
            agrees = expit(signs * (line[0] * standardised + line[1]))
            # The penalty keeps a handful of labels from giving certainty.
            return float(line @ line / 8 - np.log(quality * agrees + (1 - quality) * (1 - agrees)).sum())

        slope, offset = minimize(loss, [1.0, 0.0], bounds=[(0, None), (None, None)]).x
        return scores.mean(), slope / spread, offset
