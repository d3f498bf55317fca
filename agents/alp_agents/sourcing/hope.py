"""The skill that `alp-select` hopes for in each untrusted source."""

import numpy as np

from alp_gym.buyer.fusion.stacked import Reading
from alp_gym.buyer.fusion.stacked.panel import Panel
from alp_gym.buyer.fusion.stacked.skill import INVERTED_BELOW, KNOWS, SKILLS
from alp_gym.items import Floats
from alp_gym.support.metrics import auc

HOPE_POWER = 4
BEST_SKILL = 0.98
CHECKS_TO_HALFWAY, HOPE_IN_CHECKS = 8, 0.5
CLUELESS_AUCS, MOST_BLAME, ANSWERS_TO_BLAME = (0.53, 0.62), 0.6, 50


def hoped_skills(reading: Reading, can_trust: bool) -> Floats:
    skills = _checked(reading, np.minimum(_high_means(reading.panel), BEST_SKILL))
    return skills if can_trust else skills * (1 - _blame(reading))


def _high_means(panel: Panel) -> Floats:
    """Means that lean to the high side, so that a source of which little is known gets its trial."""
    # Between two classes, an inverted source is as good as it is wrong, but only once that is plain.
    is_inverted = (panel.now.mean < INVERTED_BELOW) & (panel.n_classes == 2)
    useful = np.where(is_inverted[:, None], np.abs(SKILLS), KNOWS)
    hoped = np.sum(panel.now.chances * useful**HOPE_POWER, axis=1) ** (1 / HOPE_POWER)
    # The fusion tells good workers from bad, so a mixed crowd is worth more than its mean.
    workers = panel.skills - panel.purchase_skills[panel.purchases] + panel.steady.mean[panel.sources]
    counts = np.maximum(panel.untrusted_counts, 1)
    mean, high = (
        (np.bincount(panel.sources, np.maximum(workers, 0) ** power, panel.n_sources) / counts) ** (1 / power)
        for power in (1, HOPE_POWER)
    )
    return np.asarray(hoped + high - mean)


def _checked(reading: Reading, skills: Floats) -> Floats:
    """The judge learns a fixed source's mistakes and overrates it, so a few trusted answers outweigh it."""
    panel = reading.panel
    own = np.flatnonzero(panel.is_fixed & panel.is_settled[panel.positions])
    right, sources = reading.probabilities[panel.positions[own], panel.labels[own]], panel.sources[own]
    shown = np.bincount(sources, (panel.n_classes * right - 1) / (panel.n_classes - 1), len(skills))
    counts = np.bincount(sources, minlength=len(skills)) + CHECKS_TO_HALFWAY
    by_checks = (np.abs(shown) + CHECKS_TO_HALFWAY * skills) / counts
    return np.minimum(skills, by_checks + HOPE_IN_CHECKS / np.sqrt(counts))


def _blame(reading: Reading) -> Floats:
    """While the judge cannot predict the answers, those who gave them may all be guessing."""
    panel = reading.panel
    predicted = auc(panel.labels.astype(np.uint8), reading.judged[panel.positions])
    blame = np.interp(predicted, CLUELESS_AUCS, (MOST_BLAME, 0))
    return np.asarray(blame * panel.answer_counts / (panel.answer_counts + ANSWERS_TO_BLAME))
