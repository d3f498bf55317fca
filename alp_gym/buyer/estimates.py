"""How often each source and worker is right, with 90% intervals, for people to read.

The fusion's own probabilities give a first figure. Trusted answers then correct it, separately among the
answers that the fusion believed and those that it doubted, so that checking doubtful ones does no harm.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alp_gym.buyer.fusion.stacked import Reading
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows

if TYPE_CHECKING:
    import pandas as pd

BASES = ("nothing", "the model", "other answers", "trusted answers")
LEAST_CHECKS = 10
BELIEF_EDGES = (0.1, 0.5, 0.9)
HARDNESS_STRATA = 4
# What the fusion's unchecked opinion is worth, in checks.
OPINION = {"crowd": 15.0, "fixed": 5.0}
SKILL_CHANGE = 0.2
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
        return self._rates(self._panel.sources, np.arange(self._panel.n_sources))

    @cached_property
    def _worker_rates(self) -> Rates:
        return self._rates(self._panel.workers, self._panel.worker_sources)

    def _rates(self, groups: Rows, sources: Rows) -> Rates:
        panel, n_strata, size = self._panel, len(BELIEF_EDGES) + 1, len(sources)
        weights, unseen = self._weights
        believed = self._reading.unanchored[panel.positions, panel.labels]
        right = self._reading.probabilities[panel.positions, panel.labels]
        cells = groups * n_strata + np.searchsorted(BELIEF_EDGES, believed)

        def total(values: Any) -> Any:
            return np.bincount(cells, weights * values, size * n_strata).reshape(size, n_strata)

        mass, checks = total(1), total(self._is_check)
        all_mass = np.maximum(mass.sum(axis=1), 1e-9)
        shares, open_shares = mass / all_mass[:, None], (mass - checks) / all_mass[:, None]
        opinion = np.where(panel.source_is_fixed[sources], OPINION["fixed"], OPINION["crowd"])[:, None]
        # Checks are counted as they came, whatever their weights in the pool.
        counts = np.bincount(cells, self._is_check * panel.recency, size * n_strata).reshape(size, n_strata)
        surprise = total(self._is_check * (right - believed)) / np.maximum(checks, 1e-9)
        correction = np.sum(open_shares * surprise * counts / (counts + 2 + opinion * shares), axis=1)
        accuracy = np.clip(total(right).sum(axis=1) / all_mass + correction, 0, 1)
        unchecked = np.sum(open_shares**2 / np.maximum(counts + opinion * shares, 1e-9), axis=1)
        sampled = total(weights).sum(axis=1) / all_mass**2
        return Rates(
            accuracy,
            (all_mass > 1e-9) / np.maximum(unchecked + sampled + unseen[sources] ** 2 / 4, 1e-9),
            weights,
        )

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """What each answer stands for in today's pool, and the share of it that each source has not met."""
        panel, sureness = self._panel, self._reading.pool_judged.max(axis=1)
        strata = np.argsort(np.argsort(sureness.round(9), kind="stable")) * HARDNESS_STRATA // len(sureness)
        cells = panel.sources * HARDNESS_STRATA + strata[panel.items]
        counts = np.bincount(cells, panel.recency, panel.n_sources * HARDNESS_STRATA).reshape(
            -1, HARDNESS_STRATA
        )
        return panel.recency / (counts.ravel()[cells] + 5) * (counts.mean(axis=1) + 5)[
            panel.sources
        ], np.mean(counts < 1, axis=1)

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
        panel = self._panel
        telling = np.abs(panel.skills) > SKILL_CHANGE
        has_company = np.bincount(panel.positions, telling, panel.n_items)[panel.positions] > telling
        counts = [
            np.bincount(groups, each, size) for each in (None, has_company | self._is_check, self._is_check)
        ]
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
