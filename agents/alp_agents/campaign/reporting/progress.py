"""How good the model is, and what more money would gain, judged without a true label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alp_agents.campaign.reporting.calibration import Calibration
from alp_agents.campaign.reporting.model import FinalModel, unseen_scores
from alp_gym.buyer.fusion.base import vote_shares
from alp_gym.items import Floats
from alp_gym.support.money import from_nanos

EARLIER_SHARES = (1 / 8, 1 / 4, 1 / 2)
LEAST_LABELS = 30
LABELS_TO_JUDGE = 200
SMALL_GAIN = 0.01
PATTERN_ERRORS = 3
DECAY = 0.5
WEIGHTS = np.array([[0, -0.05, -0.004], [0.4, 0.1, 0], [0.8, 0.4, 0.006]])


class Forecast(NamedTuple):
    """The AUC that `money` more dollars should gain, with a 90% interval."""

    money: float
    gain: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Progress:
    """The models that the campaign had at these `spends`, scored against today's guess of the truth."""

    spends: list[float]
    aucs: list[float]
    noisy_auc: float
    """Of the last, against the answers as they were given."""
    pattern: float
    """By how many standard errors the answers follow the model's held-out scores."""
    n_labels: int
    invested: float
    """What the answers cost, in dollars, with those from before the campaign."""

    def forecast(self, money: float) -> Forecast:
        shortfall, recent_gain = 1 - self.aucs[-1], max(self.aucs[-1] - self.aucs[-3], 0)
        reached = 1 - (1 + money / max(self.invested, 1e-9)) ** -DECAY
        low, gain, high = reached * (WEIGHTS @ [recent_gain, shortfall, 1])
        return Forecast(money, float(gain), float(low), float(high))

    def verdict(self, money_left: float) -> str:
        """One of "early", "no pattern", "helping", "unclear" and "stopped helping"."""
        if self.n_labels < LABELS_TO_JUDGE:
            return "early"
        if self.pattern < PATTERN_ERRORS:
            return "no pattern"
        forecast = self.forecast(max(money_left, self.invested))
        if forecast.high < SMALL_GAIN:
            return "stopped helping"
        return "helping" if forecast.gain > SMALL_GAIN / 2 else "unclear"


def verdict_on(model: FinalModel) -> tuple[Progress | None, str]:
    progress, money = measure_progress(model), model.view.accounts.money
    return progress, progress.verdict(money.left + money.reserved) if progress else "early"


def measure_progress(model: FinalModel) -> Progress | None:
    """None while there are too few labels."""
    view, requester = model.view, model.requester
    if requester.n_labels < LEAST_LABELS or not model.has_learnt or not len(view.accounts.heard):
        return None
    rows, scores = requester.rows, model.scores
    truth = model.calibration(scores)
    # An item whose answers are worthless is as good as unlabeled.
    truth[rows[model.in_model]] = model.reading.probabilities[model.in_model]
    votes = vote_shares(requester.ledger, requester.terms)[1]
    given = Calibration.fit(scores[rows], votes, model.weights)(scores)
    given[rows] = votes
    counts, invested = _earlier_counts(model), from_nanos(int(view.accounts.batches["cost_nanos"].sum()))
    aucs = []
    for count in counts:
        earlier = next(requester.history())
        view.record(earlier, count)
        aucs.append(expected_auc(unseen_scores(earlier), truth, view.shares))
    return Progress(
        [share * invested for share in (*EARLIER_SHARES, 1)],
        [*aucs, expected_auc(scores, truth, view.shares)],
        expected_auc(
            scores,
            given,
            view.shares * np.isin(np.arange(len(scores)), rows[~model.in_model], invert=True),
        ),
        _pattern(scores[rows], votes, model.weights),
        requester.n_labels,
        invested,
    )


def expected_auc(scores: Floats, truth: Floats, weights: Floats) -> float:
    """The mean one-against-the-rest AUC, where each item is of each class with its chance in `truth`."""
    aucs = []
    for score, chance in list(zip(scores.T, truth.T, strict=True))[scores.shape[1] == 2 :]:
        ranks = np.unique(score, return_inverse=True)[1]
        positives, negatives = (
            np.bincount(ranks, weights * chance),
            np.bincount(ranks, weights * (1 - chance)),
        )
        if (pairs := positives.sum() * negatives.sum()) > 0:
            aucs.append(positives @ (np.cumsum(negatives) - negatives / 2) / pairs)
    return float(np.mean(aucs or 0.5))


def _earlier_counts(model: FinalModel) -> list[int]:
    """How many answers there were when each of EARLIER_SHARES of the money had been spent."""
    costs = np.cumsum(model.view.accounts.heard["cost_nanos"].to_numpy() + 1)
    return [max(int(np.searchsorted(costs, share * costs[-1])), 1) for share in EARLIER_SHARES]


def _pattern(scores: Floats, votes: Floats, weights: Floats) -> float:
    weights = weights + 1e-9
    centred = [each - np.average(each, axis=0, weights=weights) for each in (scores, votes)]
    products = weights * np.sum(centred[0] * centred[1], axis=1)
    return float(products.sum() / max(np.linalg.norm(products), 1e-12))
