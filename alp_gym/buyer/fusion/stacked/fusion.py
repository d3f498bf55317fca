"""The two stages together, and what the model learns from them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from alp_gym.buyer.fusion.base import Fused, Fusion, count_votes, is_trusted
from alp_gym.buyer.fusion.judge import Judge, PreparedPool
from alp_gym.buyer.fusion.stacked.panel import FIRST_SKILL, Panel
from alp_gym.buyer.fusion.stacked.regression import Regression, softmax
from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows
from alp_gym.learners.base import Learner

P: dict[str, Any] = dict(
    rounds=6,
    detail=2,
    slope=1.2,
    slope_sd=0.7,
    alpha=1.0,
    wpow=1.0,
    src_sd=0.3,
    t_mean=0.3,
    t_sd=0.5,
    bias_sd=0.5,
    stack=1,
    tj=1,
    temp_sd=0.3,
    sharp=1.0,
    eps=0.04,
)
MOST_TO_FIT = 3000
MOST_STACKED_SOURCES = 16
LEAST_ANCHORED = 10


@dataclass(frozen=True, eq=False)
class Reading:
    """What the fusion made of one ledger. The arrays are labeled items × classes."""

    panel: Panel
    probabilities: Floats
    unanchored: Floats
    """The probabilities without each item's own trusted or anchor answers."""
    judged: Floats
    """The judge's held-out scores."""
    pool_judged: Floats
    """The same for the whole pool."""
    fused: Fused
    anchor: int | None


class StackedFusion(Fusion):
    def __init__(self, terms: Terms, learner: Learner, pool: PreparedPool) -> None:
        self._terms = terms
        self._judge, self._anchors_judge = Judge(terms, learner, pool), Judge(terms, learner, pool)
        self._last: tuple[tuple[int, int], Reading] | None = None

    def fuse(self, ledger: Ledger) -> Fused:
        return self.read(ledger).fused

    def probabilities(self, ledger: Ledger) -> Floats:
        return self.read(ledger).probabilities

    def read(self, ledger: Ledger) -> Reading:
        state = len(ledger), ledger.n_purchases
        if self._last is None or self._last[0] != state:
            self._last = state, self._read(ledger)
        return self._last[1]

    def _read(self, ledger: Ledger) -> Reading:
        K = self._terms.n_classes
        panel = Panel(ledger, self._terms)
        pool_judged = self._judge.scores(ledger)
        judged = pool_judged[ledger.rows]
        if not len(judged):
            return Reading(panel, judged, judged, judged, pool_judged, Fused(np.empty(0, np.uint8)), None)
        hint = _standardised(judged)
        sign = _orientation(panel, hint)
        if sign < 0:
            hint = -hint
            panel.start(
                FIRST_SKILL
                * np.tanh(
                    _agreements(panel.sources, panel.labels, hint[panel.positions], panel.n_sources) / 2
                )
            )
        shares = np.log((panel.settle(softmax(panel.log_odds())).sum(axis=0) + 1) / (len(judged) + K))
        calibration = Regression.starting_at([P["slope"]], [P["slope_sd"]], shares - shares.mean(), 1.5)
        sample = slice(None, None, len(judged) // MOST_TO_FIT + 1)
        features = hint[:, :, None]
        for turn in range(P["rounds"] + P["detail"]):
            said = panel.log_odds()
            calibration.improve(features[sample], panel.settle(softmax(said))[sample], 2 if turn else 4)
            prior = calibration.log_odds(features)
            panel.compare(panel.settle(softmax(prior + said)))
            panel.learn(in_detail=turn >= P["rounds"])

        said = panel.log_odds()
        anchor = _anchor(panel, ledger) if P["stack"] else None
        unanchored = softmax(prior + said)
        if anchor is not None:
            heard = is_trusted(ledger, self._terms) if anchor < 0 else ledger.sources == anchor
            second = _standardised(self._anchors_judge.scores(ledger, heard)[ledger.rows]) * P["tj"]
            prior, said, unanchored = _stack(panel, anchor, prior, second)
        probabilities = panel.settle(softmax(prior + said))
        soft = panel.settle(softmax(P["sharp"] * (P["alpha"] * prior + said)))
        unknown = np.exp(np.bincount(panel.positions, np.log1p(-np.abs(panel.skills)), panel.n_items))
        weights = 1 - unknown
        weights[panel.settled] = 1
        weights = np.minimum(weights / max(weights.max(), 1e-9), 1) ** P["wpow"]
        fused = Fused(probabilities.argmax(axis=1).astype(np.uint8), soft, weights)
        return Reading(panel, probabilities, unanchored, judged, pool_judged, fused, anchor)


def _standardised(scores: Floats) -> Floats:
    logs = np.log(scores + P["eps"] / scores.shape[1])
    logs -= logs.mean(axis=1, keepdims=True)
    logs -= logs.mean(axis=0)
    return logs / max(np.sqrt(np.mean(logs**2)), 1e-9)


def _agreements(groups: Rows, labels: Rows, hint: Floats, n_groups: int) -> Floats:
    """For each group, by how many standard errors its answers follow the hint."""
    n_classes = hint.shape[1]
    said = count_votes(groups, labels, n_groups, n_classes)
    counts = np.maximum(said.sum(axis=1), 1)
    centred = np.eye(n_classes)[labels] - (said / counts[:, None])[groups]
    products = np.sum(centred * hint, axis=1)
    return np.bincount(groups, products, n_groups) / np.sqrt(np.bincount(groups, products**2, n_groups) + 1)


def _orientation(panel: Panel, hint: Floats) -> int:
    """A judge that learnt from inverted answers has two classes swapped. Dearer sources count more."""
    if panel.n_classes > 2:
        return 1
    by_source = _agreements(panel.sources, panel.labels, hint[panel.positions], panel.n_sources)
    trusted = _agreements(0 * panel.settled, panel.truths.argmax(axis=1), hint[panel.settled], 1)[0]
    votes = np.tanh(by_source / 2) @ (1 + panel.source_ranks) + trusted * abs(trusted)
    return -1 if votes < 0 and by_source.max(initial=0) > 2 else 1


def _anchor(panel: Panel, ledger: Ledger) -> int | None:
    if len(panel.settled) >= LEAST_ANCHORED:
        return -1 if len(panel.labels) else None
    counts = np.bincount(panel.sources, minlength=panel.n_sources)
    skills = panel.steady.mean * (counts >= LEAST_ANCHORED)
    credible = (skills >= 0.5 * skills.max()) & (skills > 0.2)
    if not credible.any() or np.count_nonzero(counts) < 2:
        return None
    spent = ledger.spent_by_source(panel.n_sources)
    return int(np.argmax(credible * (spent * (0.5 + panel.source_ranks) + 1)))


def _stack(panel: Panel, anchor: int, prior: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    K = panel.n_classes
    is_anchor = panel.sources == anchor
    rest = np.flatnonzero(~is_anchor)
    anchored = panel.settled if anchor < 0 else np.unique(panel.positions[is_anchor])
    is_anchored = np.zeros(panel.n_items, bool)
    is_anchored[anchored] = True
    overlaps = np.bincount(panel.sources[rest], is_anchored[panel.positions[rest]], panel.n_sources)
    stacked = [s for s in np.argsort(-overlaps, kind="stable")[:MOST_STACKED_SOURCES] if overlaps[s]]
    has_answers = np.tanh(np.bincount(panel.positions[rest], np.abs(panel.skills[rest]), panel.n_items))[
        :, None
    ]
    columns: list[tuple[Any, float, float]] = [
        (prior, 1 - P["t_mean"], 0.4),
        (prior * has_answers, 0, 0.3),
        (second, P["t_mean"], P["t_sd"]),
        (panel.log_odds(rest[panel.is_fixed[rest]]), 1, P["temp_sd"]),
        (panel.log_odds(rest[~panel.is_fixed[rest]]), 1, P["temp_sd"]),
    ]
    for source in stacked:
        own = panel.sources == source
        columns.append(
            (count_votes(panel.positions[own], panel.labels[own], panel.n_items, K), 0, P["src_sd"])
        )
    values, means, sds = zip(*columns, strict=True)
    features = np.stack(values, axis=2)
    stack = Regression.starting_at(list(means), list(sds), np.zeros(K), P["bias_sd"])
    sample = anchored[:: len(anchored) // MOST_TO_FIT + 1]
    own = np.flatnonzero(is_anchor)
    for turn in range(1 if anchor < 0 else 3):
        anchor_says = panel.log_odds(own)
        stack.improve(features[sample], panel.settle(softmax(anchor_says))[sample], 8 if anchor < 0 else 3)
        log_odds = stack.log_odds(features)
        panel.compare(panel.settle(softmax(log_odds + anchor_says)))
        if anchor >= 0:
            panel.learn(in_detail=turn > 0)
    prior = features[:, :, :3] @ stack.coefficients[:3]
    return prior, log_odds - prior + panel.log_odds(own), softmax(log_odds)
