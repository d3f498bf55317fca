"""Whether more labels still help, judged without a true label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from alp_agents.campaign.reporting.final_model import FinalModel
from alp_gym.items import Floats, Labels, Rows
from alp_gym.support.metrics import auc

FOLDS = 5
SHARES = np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
LEAST_PER_CLASS = 2 * FOLDS
LABELS_TO_JUDGE = 300
SMALL_GAIN = 0.005


@dataclass(frozen=True, eq=False)
class Progress:
    """Cross-validated AUC of models of the first `n_labels` labels.

    Every model is scored on all the labels, so that a change in their quality does not look like learning.
    """

    n_labels: Rows
    aucs: Floats
    gain: float
    """From the first half of the labels to all."""
    gain_error: float
    auc_error: float

    @property
    def verdict(self) -> str:
        """One of "early", "nothing learnt", "helping", "unclear" and "stopped helping"."""
        if self.n_labels[-1] < LABELS_TO_JUDGE:
            return "early"
        if self.aucs[-1] - 0.5 < 3 * self.auc_error:
            return "nothing learnt"
        if self.gain + self.gain_error < SMALL_GAIN:
            return "stopped helping"
        return "helping" if self.gain > 2 * self.gain_error else "unclear"


def measure_progress(model: FinalModel) -> Progress | None:
    """None while one class has too few labels for every fold to hold some."""
    labels = model.labels
    if np.bincount(labels, minlength=2).min() < LEAST_PER_CLASS:
        return None
    counts = np.ceil(SHARES * len(labels)).astype(np.int64)
    later = [np.arange(count, len(labels)) for count in counts]
    by_class = np.argsort(labels, kind="stable")
    aucs, placements = np.zeros(len(counts)), np.empty((len(counts), len(labels)))
    for fold in (by_class[first::FOLDS] for first in range(FOLDS)):
        for index, scores in enumerate(model.learner.refit_scores(fold, later)):
            aucs[index] += auc(labels[fold], scores) / FOLDS
            placements[index, fold] = _placements(labels[fold], scores)
    half = SHARES.tolist().index(1 / 2)
    gain_error = _standard_error(labels, placements[-1] - placements[half])
    return Progress(counts, aucs, aucs[-1] - aucs[half], gain_error, _standard_error(labels, placements[-1]))


def _placements(labels: Labels, scores: Floats) -> Floats:
    """For each label, the share of the other class that scores lower: the terms of DeLong's variance."""
    shares = rankdata(scores)
    for own in (labels == 0, labels == 1):
        shares[own] = (shares[own] - rankdata(scores[own])) / np.count_nonzero(~own)
    return np.asarray(shares)


def _standard_error(labels: Labels, placements: Floats) -> float:
    return float(np.sqrt(sum(placements[own].var(ddof=1) / own.sum() for own in (labels == 0, labels == 1))))
