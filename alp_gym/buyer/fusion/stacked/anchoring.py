"""The second stage: on the items that an anchor answered, a regression learns what all else is worth.

The anchor is the trusted answers or, where there are few, a dearer source than the one that answered most.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from alp_gym.buyer.fusion.stacked.hints import centred_logs, hedged, rows_of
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
# The regression takes turns with the skill of an anchor that is not trusted.
STEPS_ON_TRUSTED, STEPS_BY_TURN = 8, (3, 2)

# Each kind of evidence's weight before the anchor is heard, as a mean and a standard deviation.
JUDGE, JUDGE_BESIDE_ANCHORS = (1.0, 0.4), (0.85, 0.4)
ANCHORS_JUDGE = (0.3, 0.5)
FIXED_ANSWERS = (0.7, 0.3)
CROWD_ANSWERS = (1.0, 0.3)
JUDGE_WHERE_FIXED_ANSWERED = (-0.4, 0.3)
ONE_SOURCE = (0.0, 0.3)
INTERCEPT_SD = 0.6


class Stacked(NamedTuple):
    probabilities: Floats
    unanchored: Floats
    by_features: Floats
    anchors_judge_weight: float


def candidates(panel: Panel, spent: Floats) -> dict[int, bool]:
    """Those who could be the anchor, best first, and whether the first stage found each credible."""
    if len(panel.settled) >= LEAST_ANCHORED:
        return {TRUSTED: True} if len(panel.labels) else {}
    counts, ranks = panel.untrusted_counts * panel.is_heard, panel.source_ranks
    if np.count_nonzero(counts) < 2:
        return {}
    skills = panel.steady.mean * (counts >= LEAST_ANCHORED)
    credible = (skills >= CREDIBLE_SHARE_OF_BEST * skills.max()) & (skills > CREDIBLE_SKILL)
    dearer = (counts >= LEAST_ANCHORED) & (ranks > ranks[counts.argmax()]) & (skills > INVERTED_BELOW)
    choices = [
        panel.can_check & each
        for each in (dearer, dearer & credible, credible & (ranks > ranks[counts > 0].min()))
    ]
    found = [int(np.argmax(each * (spent + 1))) for each in choices if each.any()]
    return {source: bool(credible[source]) for source in found}


def stack(panel: Panel, anchor: int | None, prior: Floats, anchors_hint: Floats) -> Stacked:
    """With an anchor, the panel also learns its skills again from the result."""
    is_source = anchor is not None and anchor != TRUSTED
    is_anchor = panel.sources == (anchor if is_source else TRUSTED)
    own, rest = np.flatnonzero(is_anchor), np.flatnonzero(~is_anchor)
    anchored = np.flatnonzero(np.bincount(panel.positions[own])) if is_source else panel.settled
    sample = anchored[fitting_sample(len(anchored))]
    fixed, crowd = rest[panel.is_fixed[rest]], rest[~panel.is_fixed[rest]]
    judged = centred_logs(prior)
    # The judge learnt from the fixed sources, so beside their answers it says little that is new.
    has_fixed = np.tanh(2 * np.bincount(panel.positions[fixed], np.abs(panel.skills[fixed]), panel.n_items))
    judged_beside_fixed = judged * has_fixed[:, None]

    sources, votes = _most_overlapping(panel, rest, anchored)
    evidence = judged, anchors_hint, panel.log_odds(fixed), panel.log_odds(crowd), judged_beside_fixed
    features = np.array([rows_of(each, sample).T for each in chain(evidence, votes)]).T
    judge = JUDGE if anchor is None else JUDGE_BESIDE_ANCHORS
    expected = [judge, ANCHORS_JUDGE, FIXED_ANSWERS, CROWD_ANSWERS, JUDGE_WHERE_FIXED_ANSWERED]
    means, sds = zip(*expected, *[ONE_SOURCE] * len(sources), strict=True)
    regression = Regression.starting_at(means, sds, np.zeros(panel.n_classes), INTERCEPT_SD, rising=4)

    first_weights, bonuses = panel.weights, np.zeros(panel.n_sources)
    if is_source:
        skills = np.maximum(panel.skills, ANCHORS_FIRST_SKILL)
        hopeful = weight_of(skills, panel.steady.guesses[anchor, panel.labels], panel.n_classes)
        panel.weights = np.where(is_anchor, hopeful, first_weights)
    for steps in STEPS_BY_TURN if is_source else (STEPS_ON_TRUSTED if len(sample) else 0,):
        regression.improve(features, rows_of(panel.settle(softmax(panel.log_odds(own))), sample), steps)
        of_judge, of_anchors, of_fixed, of_crowd, of_judge_beside_fixed, *others = regression.coefficients
        bonuses[sources], intercepts = others[: len(sources)], others[len(sources) :]
        weights = first_weights * np.where(panel.is_fixed, of_fixed, of_crowd) + bonuses[panel.sources]
        panel.weights = np.where(is_anchor, panel.weights, weights)
        by_judges = (
            of_judge * judged + of_anchors * anchors_hint + of_judge_beside_fixed * judged_beside_fixed
        )
        prior = hedged(softmax(by_judges + intercepts))
        probabilities = panel.compare(combined(prior, softmax(panel.log_odds())))
        last_weights = panel.weights
        if anchor is not None:
            panel.learn(in_detail=True)
    unanchored = combined(prior, softmax(panel.totals(last_weights[rest], rest)))
    return Stacked(probabilities, unanchored, prior, of_anchors)


def _most_overlapping(panel: Panel, answers: Rows, anchored: Rows) -> tuple[Rows, Iterator[Floats]]:
    """The sources that get a weight of their own, and each one's votes."""
    is_anchored = np.zeros(panel.n_items, bool)
    is_anchored[anchored] = True
    answers = answers[is_anchored[panel.positions[answers]]]
    overlaps = np.bincount(panel.sources[answers], minlength=panel.n_sources)
    sources = np.argsort(-overlaps, kind="stable")[: min(MOST_STACKED_SOURCES, np.count_nonzero(overlaps))]
    by_source = (answers[panel.sources[answers] == source] for source in sources)
    return sources, (panel.totals(np.ones(len(own)), own) for own in by_source)
