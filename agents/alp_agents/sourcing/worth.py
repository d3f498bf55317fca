"""What one more answer would be worth, for each source and item."""

from typing import NamedTuple

import numpy as np

from alp_agents.sourcing.hope import hoped_skills
from alp_gym.buyer.fusion.stacked import Reading
from alp_gym.buyer.fusion.stacked.skill import SKILLS
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.support.metrics import likeliest

NO_SKILL_BELOW = 0.14
UNLABELED_DOUBT = 0.01
ANCHORS_DOUBT = 0.7
NOVELTY_POWER = 1.5
REPETITION = {"crowd": 0.1, "fixed": 0.6}
"""How far one more answer repeats an earlier one of its kind."""
ANSWERS_TO_HALFWAY = 100
SCATTER_POWER = 0.3


class Wariness(NamedTuple):
    """Noise hurts a model more than it hurts one label, most of all while a source is barely known."""

    noise_power: float
    caution_power: float
    saturation: tuple[float, float]
    """The answers after which an untrusted source's are worth a quarter: without suspicion, and with it."""


# A trusted source soon shows what the others are worth, so beside one they need no caution.
ALONE, BESIDE_TRUSTED = Wariness(2, 4, (1500, 400)), Wariness(0.5, 0, (3000, 400))


class Worth:
    """The doubt about an item's class that an answer is expected to remove."""

    def __init__(self, requester: Requester) -> None:
        reading = requester.reading()
        self._panel = panel = reading.panel
        self.trusted = np.array([source.trusted for source in requester.sources])
        self.skills: Floats = np.where(self.trusted, 1, hoped_skills(reading, bool(self.trusted.any())))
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

        wariness = BESIDE_TRUSTED if self.trusted.any() else ALONE
        saturation = np.interp(reading.suspicion, (0, 1), wariness.saturation) * np.sqrt(panel.n_classes / 2)
        self._discounts = (
            self._noise_discounts(reading, wariness) / (1 + panel.answer_counts / saturation) ** 2
        )

    def of(self, source: int) -> Floats:
        """For each item of the pool."""
        if self.trusted[source]:
            return self._doubt
        # The fall in the variance of a class that is one of two, after an answer of this skill.
        squared = self.skills[source] ** 2
        share = 4 * self._variance * squared / (1 - squared * (1 - 4 * self._variance))
        novelty = self._novelty[int(self._panel.source_is_fixed[source])]
        return np.asarray(self._doubt * share * novelty * self._discounts[source])

    def _noise_discounts(self, reading: Reading, wariness: Wariness) -> Floats:
        panel, n_classes = self._panel, self._panel.n_classes
        # A source that misses a rare class has little skill, but its guesses are mostly right.
        mix = reading.probabilities.sum(axis=0) / max(panel.n_items, 1)
        luck = np.maximum(n_classes * panel.steady.guesses @ mix - 1, 0) / (n_classes - 1)
        cleanness = self.skills + (1 - self.skills) * luck
        unknown = ANSWERS_TO_HALFWAY / (ANSWERS_TO_HALFWAY + panel.answer_counts)
        discounts = cleanness**wariness.noise_power * self.skills ** (wariness.caution_power * unknown)
        # Among many classes the mistakes scatter, and hurt less.
        return np.asarray(discounts ** ((2 / n_classes) ** SCATTER_POWER))

    def _novelty_of(self, is_fixed: bool, n_items: int) -> Floats:
        """What one more answer counts for, beside those whose mistakes it would share."""
        own, alike = self._panel.is_fixed == is_fixed, REPETITION["fixed" if is_fixed else "crowd"]
        heard = np.bincount(self._panel.items[own], np.abs(self._panel.skills[own]), n_items)
        added = (heard + 1) / (1 + alike * heard) - heard / (1 + alike * np.maximum(heard - 1, 0))
        return np.asarray(added**NOVELTY_POWER)
