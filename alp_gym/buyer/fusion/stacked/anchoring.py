"""The second stage: on the items that an anchor answered, a regression learns what all else is worth.

The anchor is the trusted answers or, where there are few, a dearer source than the one that answered most.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from alp_gym.buyer.fusion.base import count_votes
from alp_gym.buyer.fusion.stacked.hints import hedged
from alp_gym.buyer.fusion.stacked.panel import Panel
from alp_gym.buyer.fusion.stacked.regression import Regression, combined, fitting_sample, softmax
from alp_gym.buyer.fusion.stacked.skill import INVERTED_BELOW, weight_of
from alp_gym.items import Floats, Rows

TRUSTED = -1
"""In place of a source's number."""
LEAST_ANCHORED = 10
MOST_STACKED_SOURCES = 16
CREDIBLE_SHARE_OF_BEST = 0.4
CREDIBLE_SKILL = 0.15
ANCHORS_FIRST_SKILL = 0.85

# Each kind of evidence's weight before the anchor is heard, as a mean and a standard deviation.
JUDGE, JUDGE_BESIDE_ANCHORS = (1.0, 0.4), (0.85, 0.4)
ANCHORS_JUDGE = (0.3, 0.5)
FIXED_ANSWERS = (0.7, 0.3)
CROWD_ANSWERS = (1.0, 0.3)
JUDGE_WHERE_FIXED_ANSWERED = (-0.4, 0.3)
ONE_SOURCE = (0.0, 0.3)
INTERCEPT_SD = 0.9


class Stacked(NamedTuple):
    probabilities: Floats
    unanchored: Floats
    by_features: Floats
    anchors_judge_weight: float


def candidates(panel: Panel, spent: Floats) -> dict[int, bool]:
    """Those who could be the anchor, best first, and whether the first stage found each credible."""
    if len(panel.settled) >= LEAST_ANCHORED:
        return {TRUSTED: True} if len(panel.labels) else {}
    counts, ranks = np.bincount(panel.sources, minlength=panel.n_sources), panel.source_ranks
    if np.count_nonzero(counts) < 2:
        return {}
    skills = panel.steady.mean * (counts >= LEAST_ANCHORED)
    credible = (skills >= CREDIBLE_SHARE_OF_BEST * skills.max()) & (skills > CREDIBLE_SKILL)
    dearer = (counts >= LEAST_ANCHORED) & (ranks > ranks[counts.argmax()]) & (skills > INVERTED_BELOW)
    choices = dearer, dearer & credible, credible & (ranks > ranks[counts > 0].min())
    found = [int(np.argmax(each * (spent + 1))) for each in choices if each.any()]
    return {source: bool(credible[source]) for source in found}


def stack(panel: Panel, anchor: int | None, prior: Floats, anchors_hint: Floats) -> Stacked:
    """Also leaves the panel with the weights that it found."""
    is_source = anchor is not None and anchor != TRUSTED
    is_anchor = panel.sources == (anchor if is_source else TRUSTED)
    own, rest = np.flatnonzero(is_anchor), np.flatnonzero(~is_anchor)
    anchored = np.unique(panel.positions[own]) if is_source else panel.settled
    sample = anchored[fitting_sample(len(anchored))]
    fixed, crowd = rest[panel.is_fixed[rest]], rest[~panel.is_fixed[rest]]
    prior = np.log(prior)
    prior -= np.einsum("ic->i", prior)[:, None] / panel.n_classes
    # The judge learnt from the fixed sources, so beside their answers it says little that is new.
    has_fixed = np.tanh(2 * np.bincount(panel.positions[fixed], np.abs(panel.skills[fixed]), panel.n_items))
    judges = np.stack([prior, anchors_hint, prior * has_fixed[:, None]], axis=2)

    sources, votes = _most_overlapping(panel, rest, anchored, sample)
    said = [panel.log_odds(answers)[sample] for answers in (fixed, crowd)]
    features = np.dstack([judges[sample, :, :2], *said, judges[sample, :, 2], *votes])
    judge = JUDGE if anchor is None else JUDGE_BESIDE_ANCHORS
    expected = [judge, ANCHORS_JUDGE, FIXED_ANSWERS, CROWD_ANSWERS, JUDGE_WHERE_FIXED_ANSWERED]
    means, sds = zip(*expected, *[ONE_SOURCE] * len(sources), strict=True)
    regression = Regression.starting_at(means, sds, np.zeros(panel.n_classes), INTERCEPT_SD, rising=4)

    first_weights, found = panel.weights, regression.coefficients
    if is_source:
        skills = np.maximum(panel.skills, ANCHORS_FIRST_SKILL)
        hopeful = weight_of(skills, panel.steady.guesses[anchor, panel.labels], panel.n_classes)
        panel.weights = np.where(is_anchor, hopeful, first_weights)
    for steps in (3, 3, 3) if is_source else (8 if len(sample) else 0,):
        regression.improve(features, panel.settle(softmax(panel.log_odds(own)))[sample], steps)
        bonuses = np.zeros(panel.n_sources)
        bonuses[sources] = found[len(expected) : -panel.n_classes]
        weights = first_weights * np.where(panel.is_fixed, found[2], found[3]) + bonuses[panel.sources]
        panel.weights = np.where(is_anchor, panel.weights, weights)
        prior = hedged(softmax(np.tensordot(judges, found[[0, 1, 4]], 1) + found[-panel.n_classes :]))
        probabilities = panel.compare(combined(prior, softmax(panel.log_odds())))
        rest_said = panel.log_odds(rest)
        if is_source:
            panel.learn(in_detail=True)
    return Stacked(probabilities, combined(prior, softmax(rest_said)), prior, found[1])


def _most_overlapping(panel: Panel, answers: Rows, anchored: Rows, sample: Rows) -> tuple[Rows, list[Rows]]:
    """The sources that get a weight of their own, and each one's votes on the sample."""
    is_anchored = np.zeros(panel.n_items, bool)
    is_anchored[anchored] = True
    answers = answers[is_anchored[panel.positions[answers]]]
    overlaps = np.bincount(panel.sources[answers], minlength=panel.n_sources)
    sources = np.argsort(-overlaps, kind="stable")[: min(MOST_STACKED_SOURCES, np.count_nonzero(overlaps))]
    by_source = (answers[panel.sources[answers] == source] for source in sources)
    shape = panel.n_items, panel.n_classes
    return sources, [
        count_votes(panel.positions[own], panel.labels[own], *shape)[sample] for own in by_source
    ]
