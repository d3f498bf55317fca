"""How often each source and worker is right, with 90% intervals, for people to read.

The fusion's own probabilities give a first figure. Trusted answers then correct it, separately among the
answers that the fusion believed and those that it doubted, so that checking doubtful ones does no harm.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alp_gym.buyer.fusion.stacked import Reading
from alp_gym.buyer.fusion.stacked.panel import LEAST_CHECKS
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows

if TYPE_CHECKING:
    import pandas as pd

BASES = ("nothing", "the model", "other answers", "trusted answers")
BELIEF_EDGES = (0.1, 0.5, 0.9)
HARDNESS_STRATA = 4
LEAST_CHOSEN_WEIGHT = 0.15
# What the fusion's unchecked opinion is worth, in checks.
OPINION = {"crowd": 15.0, "fixed": 5.0}
TAILS = (0.05, 0.95)


class Rates(NamedTuple):
    accuracy: Floats
    evidence: Floats
    """The number of random checks that would tell as much."""
    weights: Floats
    """For each answer."""


class Estimates:
    """docs/fusion.md describes the columns of the tables."""

    def __init__(self, reading: Reading, terms: Terms) -> None:
        self._reading, self._panel, self._terms = reading, reading.panel, terms
        self._is_check = self._panel.is_settled[self._panel.positions]
        self._believed = reading.unanchored[self._panel.positions, self._panel.labels]
        self._strata = np.searchsorted(BELIEF_EDGES, self._believed)
        self._opinions = np.where(self._panel.source_is_fixed, OPINION["fixed"], OPINION["crowd"])[:, None]

    @cached_property
    def sources(self) -> pd.DataFrame:
        panel = self._panel
        table = self._table(panel.sources, np.arange(panel.n_sources), self._source_rates)
        table["worth"] = np.where(
            table["answers"] > 0, self._worth(panel.latest.mean, panel.latest.guesses), np.nan
        )
        trusted = [source.trusted for source in self._terms.sources]
        table.loc[trusted, ["accuracy", "low", "high", "worth"]] = 1.0
        table.loc[trusted, "checked"], table.loc[trusted, "basis"] = True, "trusted"
        table.loc[trusted, "answers"] = panel.answer_counts[trusted]
        return table.set_axis(self._names(np.arange(panel.n_sources))).rename_axis("source")

    @cached_property
    def workers(self) -> pd.DataFrame:
        panel = self._panel
        table = self._table(panel.workers, panel.worker_sources, self._worker_rates)
        belief = panel.worker_belief()
        table["worth"], table["spammer"] = self._worth(belief.mean, belief.guesses), belief.chance_worthless
        table.insert(0, "worker", panel.worker_numbers)
        table.insert(0, "source", self._names(panel.worker_sources))
        return table[panel.worker_numbers >= 0].set_index(["source", "worker"]).sort_index()

    @cached_property
    def source_errors(self) -> pd.DataFrame:
        table, own = self._errors(self._panel.sources, self._source_rates)
        table.insert(0, "source", self._names(own))
        untrusted = ~np.array([source.trusted for source in self._terms.sources])[own]
        return table[untrusted].set_index(["source", "class"])

    @cached_property
    def worker_errors(self) -> pd.DataFrame:
        table, own = self._errors(self._panel.workers, self._worker_rates)
        table.insert(0, "worker", self._panel.worker_numbers[own])
        table.insert(0, "source", self._names(self._panel.worker_sources[own]))
        return table[table["worker"] >= 0].set_index(["source", "worker", "class"]).sort_index()

    @cached_property
    def _source_rates(self) -> Rates:
        return self._rates(self._panel.sources, np.arange(self._panel.n_sources), self._chances_right)

    @cached_property
    def _worker_rates(self) -> Rates:
        """An answer must not vouch for its own worker. Without it all seem worse, so they are scaled back."""
        panel = self._panel
        unvouched = panel.others[np.arange(len(panel.labels)), panel.labels]
        # Where nobody else says anything of an item, that is no sign of a wrong answer.
        unvouched = np.where(panel.is_compared, unvouched, (unvouched + self._chances_right) / 2)
        by_source = self._rates(panel.sources, np.arange(panel.n_sources), unvouched).accuracy
        unvouched *= (self._source_rates.accuracy / np.maximum(by_source, 1e-9))[panel.sources]
        rates, vouched = (
            self._rates(panel.workers, panel.worker_sources, right)
            for right in (unvouched, self._chances_right)
        )
        # Where the two readings differ, that is doubt too.
        gaps = rates.accuracy - vouched.accuracy
        return rates._replace(evidence=rates.evidence / (1 + 4 * gaps**2 * rates.evidence))

    def _rates(self, groups: Rows, sources: Rows, right: Floats) -> Rates:
        size = len(sources)
        weights, unseen = self._weights
        shares, open_shares, checks = self._by_stratum(groups, sources)
        mass = np.bincount(groups, weights, size)
        accuracy = np.clip(np.bincount(groups, weights * right, size) / np.maximum(mass, 1e-9), 0, 1)
        unchecked = np.sum(
            open_shares**2 / np.maximum(checks + self._opinions[sources] * shares, 1e-9), axis=1
        )
        sampled = np.bincount(groups, weights**2, size) / np.maximum(mass, 1e-9) ** 2
        return Rates(
            accuracy,
            (mass > 1e-9) / np.maximum(unchecked + sampled + unseen[sources] ** 2 / 4, 1e-9),
            weights,
        )

    def _by_stratum(self, groups: Rows, sources: Rows) -> tuple[Floats, Floats, Floats]:
        """Groups × strata: the share of the group's answers, the share that is unchecked, and the checks."""
        weights, _ = self._weights
        mass, unchecked, checks = (
            self._totals(groups, len(sources), each)
            # Checks are counted as they came, whatever their weights in the pool.
            for each in (weights, weights * ~self._is_check, self._is_check * self._panel.recency)
        )
        all_mass = np.maximum(mass.sum(axis=1, keepdims=True), 1e-9)
        return mass / all_mass, unchecked / all_mass, checks

    def _totals(self, groups: Rows, size: int, values: Floats) -> Floats:
        n_strata = len(BELIEF_EDGES) + 1
        totals = np.bincount(groups * n_strata + self._strata, values, size * n_strata)
        return np.asarray(totals, np.float64).reshape(size, n_strata)

    @cached_property
    def _chances_right(self) -> Floats:
        """For each answer. An unchecked one gains as much as the like checked ones were underrated."""
        panel, checked = self._panel, self._weights[0] * self._is_check
        shares, _, checks = self._by_stratum(panel.sources, np.arange(panel.n_sources))
        right = self._reading.probabilities[panel.positions, panel.labels]
        surprise, mass = (
            self._totals(panel.sources, panel.n_sources, each)
            for each in (checked * (right - self._believed), checked)
        )
        shrunk = surprise / np.maximum(mass, 1e-9) * checks / (checks + 2 + self._opinions * shares)
        return np.asarray(right + shrunk[panel.sources, self._strata] * ~self._is_check)

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """What each answer stands for in today's pool, and the share of it that each source has not met."""
        panel, sureness = self._panel, self._reading.pool_judged.max(axis=1)
        strata = np.argsort(np.argsort(sureness.round(9), kind="stable")) * HARDNESS_STRATA // len(sureness)
        cells = panel.sources * HARDNESS_STRATA + strata[panel.items]
        shape = panel.n_sources, HARDNESS_STRATA
        weights = panel.recency * self._typicality()
        counts, recent = (np.bincount(cells, each, np.prod(shape)) for each in (weights, panel.recency))
        usual = counts.reshape(shape).mean(axis=1)[panel.sources]
        return weights * (usual + 5) / (counts[cells] + 5), np.mean(recent.reshape(shape) < 1, axis=1)

    def _typicality(self) -> Floats:
        """The pool is shuffled, so its items up to the first unlabeled one are a random sample.

        The others were chosen, and count only as far as their source has answered all of them.
        """
        panel = self._panel
        is_labeled = np.zeros(len(self._reading.pool_judged) + 1, bool)
        is_labeled[panel.rows] = True
        n_random = is_labeled.argmin()
        is_chosen = panel.items >= n_random
        cover = np.bincount(panel.sources, is_chosen, panel.n_sources) / (len(is_labeled) - n_random)
        weights = np.where(is_chosen, np.clip(cover, LEAST_CHOSEN_WEIGHT, 1)[panel.sources], 1)
        means = np.bincount(panel.sources, weights) / np.maximum(np.bincount(panel.sources), 1)
        return np.asarray(weights / means[panel.sources])

    def _table(self, groups: Rows, sources: Rows, rates: Rates) -> pd.DataFrame:
        import pandas as pd

        panel, size = self._panel, len(sources)
        answers, checks = (
            np.bincount(groups, minlength=size),
            np.bincount(groups[self._is_check], minlength=size),
        )
        basis = self._basis(groups, size)
        low, high = _interval(rates.accuracy, rates.evidence)
        # Disagreement with the model may be all the model's fault, or none of it.
        agrees = self._reading.judged.argmax(axis=1)[panel.positions] == panel.labels
        least, _ = _interval(np.bincount(groups, agrees, size) / np.maximum(answers, 1), answers)
        by_model = basis <= 1
        columns = {
            "answers": answers,
            "accuracy": np.where(by_model, np.nan, rates.accuracy),
            "low": np.where(by_model, np.minimum(low, least) * basis, low),
            "high": np.where(by_model, 1.0, high),
            "checked": basis == 3,
            "checks": checks,
            "basis": np.array(BASES, object)[basis],
        }
        return pd.DataFrame(columns)

    def _basis(self, groups: Rows, size: int) -> Rows:
        """Indexes BASES."""
        counts = [np.bincount(groups, each, size) for each in (None, self._panel.is_compared, self._is_check)]
        return np.select([counts[2] >= LEAST_CHECKS, counts[1] >= LEAST_CHECKS, counts[0] > 0], [3, 2, 1])

    def _errors(self, groups: Rows, rates: Rates) -> tuple[pd.DataFrame, Rows]:
        """A row per group and class, and each row's group."""
        import pandas as pd

        panel, size = self._panel, len(rates.accuracy)
        chances = self._reading.probabilities
        mass = np.column_stack(
            [np.bincount(groups, rates.weights * each[panel.positions], size) for each in chances.T]
        )
        hits = np.bincount(
            groups * panel.n_classes + panel.labels,
            rates.weights * chances[panel.positions, panel.labels],
            mass.size,
        )
        error = 1 - hits.reshape(mass.shape) / np.maximum(mass, 1e-9)
        low, high = _interval(
            error, rates.evidence[:, None] * mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-9)
        )
        basis = np.repeat(self._basis(groups, size), panel.n_classes)
        columns = {
            "class": np.tile(np.arange(panel.n_classes), size),
            "error": np.where(basis <= 1, np.nan, error.ravel()),
            "low": low.ravel() * (basis > 1),
            "high": np.where(basis > 0, high.ravel(), 1.0),
            "checked": basis == 3,
        }
        return pd.DataFrame(columns), np.repeat(np.arange(size), panel.n_classes)

    def _worth(self, skills: Floats, guesses: Floats) -> Floats:
        """The share of the doubt about an item's class that one answer removes."""
        from scipy.special import entr

        n_classes = self._panel.n_classes
        classes = (self._reading.probabilities.sum(axis=0) + 1) / (self._panel.n_items + n_classes)
        knows, lies = np.maximum(skills, 0)[:, None], np.maximum(-skills, 0)[:, None] / (n_classes - 1)
        if_other = (1 - np.abs(skills))[:, None] * guesses + lies
        if_own = if_other - lies + knows
        said = classes * if_own + (1 - classes) * if_other
        left = classes * entr(if_own) + (1 - classes) * entr(if_other)
        return np.asarray(np.maximum(entr(said) - left, 0).sum(axis=1) / entr(classes).sum())

    def _names(self, sources: Rows) -> list[str]:
        return [self._terms.sources[source].name for source in sources]


def _interval(share: Floats, count: Any) -> tuple[Floats, Floats]:
    """Jeffreys's, as if `share` had been counted on `count` answers."""
    from scipy.special import betaincinv

    share = np.clip(share, 0, 1)
    low, high = (betaincinv(share * count + 0.5, (1 - share) * count + 0.5, tail) for tail in TAILS)
    # Counting never gives 0 or 1, and a constant source's error on a class is just that.
    return np.where(share * count < 0.5, 0, low), np.where((1 - share) * count < 0.5, 1, high)
