"""How skilled each source and worker is, given what all other evidence says about the items they answered.

Someone of skill k gives the true class with chance k, and otherwise guesses, with their own liking for each
class. So a constant source has skill 0, and a one-sided one has a skill below 1 and guesses one class. With
chance |k|, someone of negative skill gives a wrong class. Skill lies on a grid.
"""

from typing import NamedTuple

import numpy as np

from alp_gym.items import Floats, Rows
from alp_gym.support.jit import kernel, unsigned

SKILLS = np.concatenate([np.linspace(-0.9, -0.15, 6), np.linspace(0, 0.9, 16), [0.95, 0.99]])
KNOWS, LIES = np.maximum(SKILLS, 0), np.maximum(-SKILLS, 0)
GUESSES = 1 - np.abs(SKILLS)
SKILL_PRIOR = np.where(SKILLS < 0, 0.006, np.where(SKILLS == 0, 0.1, 0.025 + 0.045 * SKILLS))
SKILL_PRIOR /= SKILL_PRIOR.sum()
TINY = 1e-300
WORTHLESS_BELOW = 0.2
INVERTED_BELOW = -0.3
# A product of so many chances stays above the smallest float, if each is above 2e-5.
ANSWERS_PER_LOGARITHM = 64


class Belief(NamedTuple):
    """A row per source, worker or purchase."""

    chances: Floats
    """Of each of SKILLS."""
    guesses: Floats
    """How a guess falls among the classes."""

    @property
    def mean(self) -> Floats:
        return self.chances @ SKILLS

    @property
    def chance_worthless(self) -> Floats:
        return self.chances @ (SKILLS < WORTHLESS_BELOW)

    @property
    def sd(self) -> Floats:
        return np.sqrt(np.maximum(self.chances @ SKILLS**2 - self.mean**2, 0))


def steady_belief(
    groups: Rows,
    labels: Rows,
    others: Floats,
    prior: Floats,
    usual_guesses: Floats,
    prior_guesses: float,
    most_oddness: float = 0.0,
) -> Belief:
    """For each group of answers. `others` has a row per answer: its item's classes by all other evidence.

    At each skill, the guesses are what is left of the group's answers once the known ones are taken out.
    A skill loses up to `most_oddness` in log odds if it takes guesses that are far from the usual ones.
    """
    n_groups, n_classes = usual_guesses.shape
    said, expected = np.zeros((2, n_groups, n_classes))
    _count(groups, labels, others.T, said, expected)
    wrong = (said.sum(axis=1, keepdims=True) - expected) / (n_classes - 1)
    left = said[:, :, None] - expected[:, :, None] * KNOWS - wrong[:, :, None] * LIES
    pseudo = prior_guesses * usual_guesses[:, :, None]
    counts = np.maximum(left, 0) + pseudo
    totals = counts.sum(axis=1, keepdims=True)
    # An answer must not count as evidence for the liking that explains it.
    own = np.minimum(GUESSES, counts - pseudo)
    chances = normalised(log_likelihoods(groups, labels, others, (counts - own) / (totals - own)), prior)
    oddness = np.sum(pseudo * np.log(usual_guesses[:, :, None] * totals / counts), axis=1)
    chances = normalised(-np.minimum(oddness, most_oddness), chances)
    guessing = chances * GUESSES
    guessing /= guessing.sum(axis=1, keepdims=True)
    return Belief(chances, np.einsum("gcs,gs->gc", counts / totals, guessing))


def changing_belief(
    log_evidence: Floats, sources: Rows, shares: Floats, now: float, rates: Floats, prior: Floats
) -> tuple[Floats, Floats]:
    """Each purchase's chances of each skill, and each source's now.

    `shares` is the share of the budget spent at each purchase. A source's skill is drawn anew from its
    `prior`, about `rates` times in a budget.
    """
    evidence = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True)) + 1e-30
    chances, latest, last_shares = evidence / prior[sources], prior.copy(), np.full(len(prior), now)
    backward = slice(None, None, -1)
    for order in (backward, slice(None)):
        latest[:] = prior
        predictions = np.empty_like(evidence)
        arrays = (np.ascontiguousarray(each[order]) for each in (evidence, sources, shares))
        _follow(*arrays, rates, prior, latest, last_shares, predictions)
        chances *= predictions[order]
    kept = np.exp(-rates * np.abs(now - last_shares))[:, None]
    return chances / chances.sum(axis=1, keepdims=True), kept * latest + (1 - kept) * prior


def log_likelihoods(groups: Rows, labels: Rows, others: Floats, guesses: Floats) -> Floats:
    """Groups × skills. `guesses` is groups × classes × skills."""
    totals, products = np.zeros((len(guesses), len(SKILLS))), np.ones((len(guesses), len(SKILLS)))
    guessed = guesses * GUESSES
    _multiply(groups, labels, others.T, guessed, np.zeros(len(guesses), np.int64), products, totals)
    return totals + np.log(products + TINY)


def normalised(log_chances: Floats, prior: Floats | float = 1.0) -> Floats:
    chances = np.exp(log_chances - log_chances.max(axis=-1, keepdims=True)) * prior
    return chances / chances.sum(axis=-1, keepdims=True)


def weight_of(skill: Floats, guess: Floats, n_classes: int) -> Floats:
    """The log odds that an answer adds to its own class, where `guess` is the liking for that class."""
    guessed = (1 - np.abs(skill)) * guess
    return np.log((guessed + np.maximum(skill, 0)) / (guessed + np.maximum(-skill, 0) / (n_classes - 1)))


# These kernels take `probabilities` and `others` transposed, with the classes first.


@kernel
def without_each(
    positions: Rows, labels: Rows, undoing: Floats, probabilities: Floats, others: Floats
) -> None:
    """Fills `others` with each answer's item's probabilities, once its own class's is times `undoing`."""
    for answer, position in enumerate(positions):
        own, total = labels[answer], 0.0
        for label in range(len(others)):
            others[label, answer] = probabilities[label, position]
        others[own, answer] *= undoing[answer]
        for label in range(len(others)):
            total += others[label, answer]
        for label in range(len(others)):
            others[label, answer] *= 1 / total


@kernel
def _count(groups: Rows, labels: Rows, others: Floats, said: Floats, expected: Floats) -> None:
    for answer, group in enumerate(groups):
        said[group, labels[answer]] += 1
        for label in range(len(others)):
            expected[group, label] += others[label, answer]


@kernel
def _multiply(
    groups: Rows, labels: Rows, others: Floats, guessed: Floats, seen: Rows, products: Floats, totals: Floats
) -> None:
    for answer in range(len(groups)):
        group, label = unsigned(groups[answer]), unsigned(labels[answer])
        right = others[label, answer]
        wrong = (1 - right) / (len(others) - 1)
        for skill in range(len(SKILLS)):
            products[group, skill] *= (
                KNOWS[skill] * right + LIES[skill] * wrong + guessed[group, label, skill]
            )
        seen[group] += 1
        if seen[group] % ANSWERS_PER_LOGARITHM == 0:
            for skill in range(len(SKILLS)):
                totals[group, skill] += np.log(products[group, skill] + TINY)
                products[group, skill] = 1


@kernel
def _follow(
    evidence: Floats,
    sources: Rows,
    shares: Floats,
    rates: Floats,
    prior: Floats,
    latest: Floats,
    last_shares: Floats,
    predictions: Floats,
) -> None:
    """Fills `predictions` with the belief about each purchase, given those before it in this order."""
    for purchase, source in enumerate(sources):
        kept = np.exp(-rates[source] * abs(shares[purchase] - last_shares[source]) - 1e-4)
        last_shares[source], total = shares[purchase], 0.0
        for skill in range(prior.shape[1]):
            predictions[purchase, skill] = kept * latest[source, skill] + (1 - kept) * prior[source, skill]
            latest[source, skill] = predictions[purchase, skill] * evidence[purchase, skill]
            total += latest[source, skill]
        for skill in range(prior.shape[1]):
            latest[source, skill] /= total
