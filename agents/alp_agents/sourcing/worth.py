"""What one more answer would be worth, for each source and item."""

from __future__ import annotations

import numpy as np

from alp_gym.buyer.fusion.stacked import Reading
from alp_gym.buyer.fusion.stacked.hints import class_means
from alp_gym.buyer.fusion.stacked.panel import Panel
from alp_gym.buyer.fusion.stacked.skill import INVERTED_BELOW, KNOWS, SKILLS
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.support.metrics import likeliest

HOPE_POWER = 4
NO_SKILL_BELOW = 0.14
BEST_SKILL = 0.98

UNLABELED_DOUBT = 0.01
ANCHORS_DOUBT = 1.5
NOVELTY_POWER = 1.5
REPETITION = {"crowd": 0.1, "fixed": 0.6}
"""How far one more answer repeats an earlier one of its kind."""
# Noise hurts a model more than it hurts one label, most of all while a source's skill is barely known.
FIRST_NOISE_POWER, LAST_NOISE_POWER, ANSWERS_TO_HALFWAY = 6, 2, 100
TRUSTED_NOISE_POWER = 1.5
CLASS_POWER = 0.3
CHECKS_TO_HALFWAY, HOPE_IN_CHECKS = 8, 0.5
CAUTION_POWER = 4
# The answers after which an untrusted source's are worth a quarter: without suspicion, and with it.
SATURATION = (1500, 400)


class Worth:
    """The doubt about an item's class that an answer is expected to remove."""

    def __init__(self, requester: Requester) -> None:
        reading = requester.reading()
        self._panel = panel = reading.panel
        self.trusted = np.array([source.trusted for source in requester.sources])
        hoped = _checked(reading, np.minimum(_hoped_skills(panel), BEST_SKILL))
        self.skills: Floats = np.where(self.trusted, 1, hoped)
        is_no_skill = (np.abs(SKILLS) if panel.n_classes == 2 else SKILLS) < NO_SKILL_BELOW
        self.chance_useless: Floats = ~self.trusted * (panel.now.chances @ is_no_skill)
        self.was_useless: Floats = ~self.trusted * (panel.latest.chances @ is_no_skill)

        sure = likeliest(requester.pool_probabilities())
        sure[requester.rows] = likeliest(reading.probabilities)
        doubt = np.where(sure > 0.5, sure * (1 - sure), 0.25 + (0.5 - sure) / 4)
        if reading.pool_anchor_judged is not None and reading.suspicion:
            # A model that has learnt its sources' mistakes is sure of them. The anchor's judge is not.
            sure = np.maximum(likeliest(reading.pool_anchor_judged), 0.5)
            doubt += ANCHORS_DOUBT * reading.suspicion * sure * (1 - sure)
        self._variance = np.clip(doubt, 1e-9, 0.25)
        self._doubt = doubt + UNLABELED_DOUBT * requester.is_unlabeled()
        self._novelty = [self._novelty_of(is_fixed, len(sure)) for is_fixed in (False, True)]

        counts, two_class_share = panel.answer_counts, 2 / panel.n_classes
        # A trusted source soon shows what the others are worth, so beside one they need no such caution.
        unknown = ANSWERS_TO_HALFWAY / (ANSWERS_TO_HALFWAY + counts) * (not self.trusted.any())
        # A source that misses a rare class has little skill, but adds little noise.
        lucky = (
            panel.steady.guesses @ class_means(reading.probabilities)
            if panel.n_items
            else 1 / panel.n_classes
        )
        cleanness = self.skills + (1 - self.skills) * np.maximum(lucky * panel.n_classes - 1, 0) / (
            panel.n_classes - 1
        )
        last = TRUSTED_NOISE_POWER if self.trusted.any() else LAST_NOISE_POWER
        noise = (cleanness**last * self.skills ** (CAUTION_POWER * unknown)) ** (two_class_share**CLASS_POWER)
        saturation = np.interp(reading.suspicion, (0, 1), SATURATION) / np.sqrt(two_class_share)
        self._discounts = noise / (1 + counts / saturation) ** 2

    def of(self, source: int) -> Floats:
        """For each item of the pool."""
        if self.trusted[source]:
            return self._doubt
        # The fall in the variance of a class that is one of two, after an answer of this skill.
        squared = self.skills[source] ** 2
        share = 4 * self._variance * squared / (1 - squared * (1 - 4 * self._variance))
        novelty = self._novelty[int(self._panel.source_is_fixed[source])]
        return np.asarray(self._doubt * share * novelty * self._discounts[source])

    def _novelty_of(self, is_fixed: bool, n_items: int) -> Floats:
        """What one more answer counts for, beside those whose mistakes it would share."""
        own, alike = self._panel.is_fixed == is_fixed, REPETITION["fixed" if is_fixed else "crowd"]
        heard = np.bincount(self._panel.items[own], np.abs(self._panel.skills[own]), n_items)
        added = (heard + 1) / (1 + alike * heard) - heard / (1 + alike * np.maximum(heard - 1, 0))
        return np.asarray(added**NOVELTY_POWER)


def _hoped_skills(panel: Panel) -> Floats:
    """Means that lean to the high side, so that a source of which little is known gets its trial."""
    # Between two classes, an inverted source is as good as it is wrong, but only once that is plain.
    is_inverted = (panel.now.mean < INVERTED_BELOW) & (panel.n_classes == 2)
    useful = np.where(is_inverted[:, None], np.abs(SKILLS), KNOWS)
    hoped = np.sum(panel.now.chances * useful**HOPE_POWER, axis=1) ** (1 / HOPE_POWER)
    # The fusion tells good workers from bad, so a mixed crowd is worth more than its mean.
    workers = panel.skills - panel.purchase_skills[panel.purchases] + panel.steady.mean[panel.sources]
    counts = np.maximum(np.bincount(panel.sources, minlength=panel.n_sources), 1)
    mean, high = (
        (np.bincount(panel.sources, np.maximum(workers, 0) ** power, panel.n_sources) / counts) ** (1 / power)
        for power in (1, HOPE_POWER)
    )
    return np.asarray(hoped + high - mean)


def _checked(reading: Reading, skills: Floats) -> Floats:
    """The judge learns a fixed source's mistakes and overrates it, so a few trusted answers count for more."""
    panel = reading.panel
    own = np.flatnonzero(panel.is_fixed & panel.is_settled[panel.positions])
    right = reading.probabilities[panel.positions[own], panel.labels[own]]
    shown = np.bincount(
        panel.sources[own], (panel.n_classes * right - 1) / (panel.n_classes - 1), len(skills)
    )
    counts = np.bincount(panel.sources[own], minlength=len(skills)) + CHECKS_TO_HALFWAY
    return np.minimum(
        skills, (np.abs(shown) + CHECKS_TO_HALFWAY * skills) / counts + HOPE_IN_CHECKS / np.sqrt(counts)
    )
