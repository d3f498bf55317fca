"""The untrusted answers: each is weighed by its giver's skill, and each skill by the other evidence."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.fusion.base import count_votes, is_trusted, vote_shares
from alp_gym.buyer.fusion.stacked.skill import (
    SKILL_PRIOR,
    SKILLS,
    WORTHLESS_BELOW,
    Belief,
    changing_belief,
    log_likelihoods,
    normalised,
    steady_belief,
    weight_of,
    without_each,
)
from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows

LEAST_TO_INVERT = 20
LEAST_CHECKS = 10
LEAST_MONOTONOUS = 10
MONOTONY = 30
# Prior counts for how guesses fall among the classes, beside one for each class.
SOURCE_GUESSES = 8.0
WORKER_GUESSES = 4.0
# A source that mostly guesses one class is this much less likely, in log odds, than one that errs evenly.
MOST_ODDNESS = 6.0
WORKER_SPREAD = 0.2
SPAMMER_SHARE = 0.1
NOTICEABLE_CHANGE = 0.2
CHANGES_PER_BUDGET = {"crowd": 1.5, "fixed": 0.5}
# How alike two answers' mistakes are taken to be, until an anchor shows it.
CORRELATION = {"crowd": 0.2, "fixed": 0.6}

_NEAR = normalised(-0.5 * ((SKILLS[:, None] - SKILLS) / WORKER_SPREAD) ** 2, np.gradient(SKILLS))
_WORKER_PRIOR = (1 - SPAMMER_SHARE) * _NEAR + SPAMMER_SHARE / 2 * ((SKILLS == 0) + SKILL_PRIOR)


class Panel:
    """Its arrays have an entry per untrusted answer, unless they are named for something else.

    A *fixed* source, such as a language model, has one answer for an item, so its mistakes follow the item.
    """

    def __init__(self, ledger: Ledger, terms: Terms) -> None:
        trusted = is_trusted(ledger, terms)
        self.n_classes, self.n_sources, self.n_items = terms.n_classes, len(terms.sources), len(ledger.rows)
        self.settled, self.truths = vote_shares(ledger, terms, np.flatnonzero(trusted))
        self.rows = ledger.rows
        self.is_settled = np.zeros(self.n_items, bool)
        self.is_settled[self.settled] = True
        own = np.flatnonzero(~trusted)
        self.items, self.labels = ledger.items[own], ledger.labels[own]
        self.positions = ledger.positions[self.items]
        self._cells = self.labels * self.n_items + self.positions
        self.answer_counts = np.bincount(ledger.sources[ledger.n_gold :], minlength=self.n_sources)
        self.sources, self.purchases = ledger.sources[own], ledger.purchases[own]
        said = count_votes(self.sources, self.labels, self.n_sources, self.n_classes)
        self.untrusted_counts = said.sum(axis=1)
        is_heard = ~_is_monotonous(said, np.bincount(ledger.labels, minlength=self.n_classes))
        self.is_heard = is_heard | (not said[is_heard].any() and not len(self.settled))
        """For each source, whether the judge learns from it, and it is believed at first."""
        own_keys = self.sources + self.n_sources * (ledger.workers[own] + 1)
        is_key = np.bincount(own_keys) > 0
        keys, self.workers = np.flatnonzero(is_key), (np.cumsum(is_key) - 1)[own_keys]
        self.worker_sources, self.worker_numbers = keys % self.n_sources, keys // self.n_sources - 1
        self._has_colleagues = (np.bincount(self.worker_sources)[self.worker_sources] > 1)[self.workers]

        self.source_is_fixed = np.array([source.max_answers == 1 for source in terms.sources])
        self.is_fixed = self.source_is_fixed[self.sources]
        prices = np.array(terms.payments)
        self.source_ranks = (prices[:, None] > prices).sum(axis=1) / max(self.n_sources - 1, 1)
        # One language model is no check on another, since they share their mistakes.
        self.can_check = ~self.source_is_fixed | (prices == prices.max())
        self._prior = self._skill_prior(prices)
        self._purchase_sources = ledger.purchase_sources
        spent = np.append(0, ledger.spent_after) / terms.budget_nanos
        self._purchase_shares, self._now = (spent[1:] + spent[:-1]) / 2, spent[-1]

        self._even = np.full((self.n_sources, self.n_classes), 1 / self.n_classes)
        self.steady = Belief(self._prior, self._even)
        self.now = self.steady
        self._latest, self.purchase_skills = self._prior, np.zeros(ledger.n_purchases)
        self._last_purchases = np.zeros(self.n_sources, np.int64)
        self._last_purchases[self.sources] = self.purchases
        self.others = np.full((len(own), self.n_classes), 1 / self.n_classes, order="F")
        """The chances of each class for each answer's item, by all the evidence but that answer."""
        self._kinds = 2 * self.positions + self.is_fixed
        self._correlations = np.where(self.is_fixed, CORRELATION["fixed"], CORRELATION["crowd"])
        self.skills = self.weights = np.zeros(len(own))

    def start(self, source_skills: Floats) -> None:
        self._weigh(source_skills[self.sources], np.full(len(self.labels), 1 / self.n_classes))

    def log_odds(self, answers: Rows | slice = slice(None)) -> Floats:
        """Items × classes: what these answers say."""
        return self.totals(self.weights[answers], answers)

    def totals(self, values: Floats, answers: Rows | slice) -> Floats:
        """Items × classes: the sum of these answers' values."""
        totals = np.bincount(self._cells[answers], values, self.n_items * self.n_classes)
        return np.asarray(totals, np.float64).reshape(self.n_classes, -1).T

    def settle(self, probabilities: Floats) -> Floats:
        probabilities[self.settled] = self.truths
        return probabilities

    def chances_known(self, skills: Floats) -> Floats:
        """For each item, the chance that one of its answers was no guess."""
        unknown = np.exp(np.bincount(self.positions, np.log1p(-np.abs(skills)), self.n_items))
        return np.where(self.is_settled, 1, 1 - unknown)

    def item_weights(self, fixed_share: float = 1.0) -> Floats:
        """That chance as a share of the best answer's, where fixed sources count for `fixed_share`."""
        skills = np.abs(self.skills) * np.where(self.is_fixed, fixed_share, 1)
        best_answer = max(skills.max(initial=0), len(self.settled) > 0, 1e-9)
        return np.minimum(self.chances_known(skills) / best_answer, 1)

    def compare(self, probabilities: Floats) -> Floats:
        """Sets `others` from each item's probabilities by all the evidence, and gives those, settled."""
        probabilities = self.settle(probabilities)
        without_each(self.positions, self.labels, np.exp(-self.weights), probabilities.T, self.others.T)
        return probabilities

    def learn(self, in_detail: bool) -> None:
        """Estimate each skill from `others`: by source, or `in_detail` by purchase and by worker too."""
        evidence = self.labels, self.others
        self.steady = steady_belief(
            self.sources, *evidence, self._prior, self._even, SOURCE_GUESSES + self.n_classes, MOST_ODDNESS
        )
        skills = self.steady.mean[self.sources]
        guesses = self.steady.guesses.take(self.sources * self.n_classes + self.labels)
        if in_detail and len(skills):
            by_purchase = log_likelihoods(
                self.purchases, *evidence, self.steady.guesses[self._purchase_sources, :, None]
            )
            rates = np.where(self.source_is_fixed, CHANGES_PER_BUDGET["fixed"], CHANGES_PER_BUDGET["crowd"])
            then, now = changing_belief(
                by_purchase, self._purchase_sources, self._purchase_shares, self._now, rates, self._prior
            )
            self.now, steady_skills = Belief(now, self.steady.guesses), skills
            self._latest, self.purchase_skills = then[self._last_purchases], then @ SKILLS
            skills = self.purchase_skills[self.purchases]
            if self._has_colleagues.any():
                belief = self.worker_belief()
                skills += self._has_colleagues * (belief.mean[self.workers] - steady_skills)
                skills = np.clip(skills, SKILLS[0], SKILLS[-1])
                guesses = np.where(self._has_colleagues, belief.guesses[self.workers, self.labels], guesses)
        self._weigh(skills, guesses)

    def worker_belief(self) -> Belief:
        prior = (self.steady.chances @ _WORKER_PRIOR)[self.worker_sources]
        usual = self.steady.guesses[self.worker_sources]
        return steady_belief(
            self.workers, self.labels, self.others, prior, usual, WORKER_GUESSES + self.n_classes
        )

    @property
    def latest(self) -> Belief:
        """Each source at its last purchase. `now` also allows for a change since then."""
        return Belief(self._latest, self.steady.guesses)

    @cached_property
    def recency(self) -> Floats:
        """Near 0 for an answer that was given before its source changed, and otherwise near 1."""
        change = self.purchase_skills[self.purchases] - self.latest.mean[self.sources]
        return np.exp(-((change / NOTICEABLE_CHANGE) ** 4))

    @cached_property
    def is_compared(self) -> NDArray[np.bool_]:
        """Whether an answer's item has a trusted answer, or another that is not worthless."""
        telling = np.abs(self.skills) > WORTHLESS_BELOW
        has_company = np.bincount(self.positions, telling, self.n_items)[self.positions] > telling
        return np.asarray(has_company | self.is_settled[self.positions])

    def _skill_prior(self, prices: Floats) -> Floats:
        """It leans to the dearer sources. Someone has to say which class is which, and is not inverted."""
        prior = normalised(np.outer(self.source_ranks - 0.5, SKILLS), SKILL_PRIOR)
        answering, is_upright = np.flatnonzero(self.answer_counts), np.zeros(self.n_sources, bool)
        if len(self.labels) < LEAST_TO_INVERT:
            is_upright[:] = True
        elif len(answering) < 3 and not len(self.settled):
            is_upright[answering[prices[answering].argmax()]] = True
        prior[is_upright] *= np.where(SKILLS < 0, 1e-9, 1)
        return np.asarray(prior / prior.sum(axis=1, keepdims=True))

    def _weigh(self, skills: Floats, guesses: Floats) -> None:
        """Answers whose mistakes are alike count as fewer. A worthless answer dilutes no other."""
        self.skills, strengths = skills, np.abs(skills)
        colleagues = np.bincount(self._kinds, strengths)[self._kinds] - strengths
        self.weights = weight_of(skills, guesses, self.n_classes) / (
            1 + self._correlations * colleagues / np.maximum(strengths, 0.7)
        )


def _is_monotonous(said: Rows, all_said: Rows) -> NDArray[np.bool_]:
    """For each source, whether it keeps to one class where the others do not.

    If it were believed at first, its class would seem the only one, and then it would seem always right.
    """
    own, favourites = said.sum(axis=1), said.argmax(axis=1)
    own_strays = own - said.max(axis=1)
    others, others_strays = all_said.sum() - own, all_said.sum() - all_said[favourites] - own_strays
    return np.asarray((own >= LEAST_MONOTONOUS) & (MONOTONY * own_strays * others < others_strays * own))
