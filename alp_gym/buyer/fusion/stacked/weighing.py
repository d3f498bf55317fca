"""The first stage: the judge and the answers take turns to say how far the other can be believed."""

import numpy as np

from alp_gym.buyer.fusion.stacked.hints import agreement, agreements, class_means, hedged, rows_of
from alp_gym.buyer.fusion.stacked.panel import LEAST_TO_INVERT, Panel
from alp_gym.buyer.fusion.stacked.regression import Regression, combined, fitting_sample, softmax
from alp_gym.buyer.fusion.stacked.skill import INVERTED_BELOW
from alp_gym.items import Floats, Rows

FIRST_SKILL = 0.7
# The judge's steps in each turn. Only the last turn tells purchases and workers apart.
# More turns give no fewer errors.
STEPS_BY_TURN = (4, 2, 2)
GUESSED_SHARE_OF_RAREST = 0.3
PLAIN_Z = 2
# The judge's weight that is expected of many good labels, and the signal that earns 71% of it.
FULL_SLOPE = 2.0
HALF_SIGNAL = 40
SLOPE_SD = 0.4
ITEMS_TO_FREE_SLOPE = 100
INTERCEPT_SD = 0.6


def weigh(panel: Panel, hint: Floats, heard_labels: Rows) -> Floats:
    """Fits the panel's skills, and gives the judge's chances for each item."""
    heard_counts = np.bincount(heard_labels, minlength=panel.n_classes)
    # If guesses could explain all of a rare class's answers, the class would be taken not to exist.
    rarest = (heard_counts.min() + 1) / (heard_counts.mean() + 1)
    first_skills = np.full(panel.n_sources, max(FIRST_SKILL, 1 - GUESSED_SHARE_OF_RAREST * rarest))
    following = agreements(panel.sources, panel.labels, rows_of(hint, panel.positions), panel.n_sources)
    if following.max(initial=0) > PLAIN_Z and _is_swapped(panel, following, hint):
        hint, first_skills = -hint, FIRST_SKILL * np.tanh(-following / 2)
    prior = _take_turns(panel, hint, first_skills * panel.is_heard, heard_counts)
    if panel.steady.mean.min() < INVERTED_BELOW:
        # Two classes swapped, with every skill's sign, fit just as well. So the sources vote once more.
        counts = panel.untrusted_counts
        if _is_swapped(panel, panel.steady.mean * np.sqrt(counts) * (counts >= LEAST_TO_INVERT / 2), hint):
            prior = _take_turns(panel, -hint, -panel.steady.mean, heard_counts)
    return prior


def _take_turns(panel: Panel, hint: Floats, first_skills: Floats, said_counts: Rows) -> Floats:
    n_items, n_classes = hint.shape
    features, sample = hint[:, :, None], fitting_sample(n_items)
    panel.start(first_skills)
    shares = np.log(said_counts + 2.0)
    # Weak answers and a strong judge fit as well as the reverse, so few items must not move the slope far.
    slope_sd = SLOPE_SD * min(1, np.sqrt(n_items / ITEMS_TO_FREE_SLOPE))
    calibration = Regression.starting_at([0.0], [slope_sd], shares - shares.mean(), INTERCEPT_SD, rising=1)
    mix = said_counts / said_counts.sum()
    chances = calibration.chances(features)
    n_heard = min(n_items, said_counts.sum())
    for turn, steps in enumerate(STEPS_BY_TURN, 1):
        answered = panel.settle(softmax(panel.log_odds()))
        signal = (
            np.sum(panel.chances_known(panel.skills)) ** 2 / n_heard * 2 * (1 - mix @ mix) / (n_classes - 1)
        )
        calibration.prior_mean[0] = FULL_SLOPE * np.sqrt(signal / (signal + HALF_SIGNAL))
        calibration.improve(features[sample], answered[sample], steps, chances[sample])
        chances = calibration.chances(features)
        prior = hedged(chances)
        mix = class_means(prior)
        panel.compare(combined(prior, answered))
        panel.learn(in_detail=turn == len(STEPS_BY_TURN))
    return prior


def _is_swapped(panel: Panel, following: Floats, hint: Floats) -> bool:
    """Whether the hint came from inverted answers. The sources vote, and the dearer have more say."""
    trusted = agreement(panel.truths.argmax(axis=1), hint[panel.settled])
    votes = np.tanh(following / 2) @ (1 + panel.source_ranks) + trusted * abs(trusted)
    return panel.n_classes == 2 and bool(votes < 0)
