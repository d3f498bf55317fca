"""A setting: one data set in one market, with the environment's other keywords."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from alp_bench.planning.published import published_saving
from alp_bench.storage.episodes import grid
from alp_bench.storage.keys import digest
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.buyer.terms import Terms
from alp_gym.env import LabelMarketEnv
from alp_gym.items import Floats
from alp_gym.learners import LEARNER_VERSIONS, learner_name, make_learner
from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_MICRO, from_micros
from alp_gym.support.seeding import stream
from alp_gym.world.markets import DRAWN, Market, make_market
from alp_gym.world.simulation import Scenario

# So that each data set meets other drawn markets.
SEED_OFFSETS = {"mushroom": 10_000, "pendigits": 20_000}
TABLE_KEYWORDS = ("target", "positive", "exclude")
NOT_KEYWORDS = ("dataset", "market", "warm_start", "reward", "render_mode")
KEYED = (
    *("payments", "budget", "batch_size", "labels_per_item"),
    *("errors", "gold_labels", "max_holdout", "learner", "learner_options"),
)
"""Every key holds these, so the list must stay as it is. Any other keyword counts where it is given."""
TRIAL_ROWS_PER_CLASS = 100
TRIAL_SHARES = np.linspace(0, 1, 3001)


@dataclass(frozen=True, eq=False)
class Setting:
    dataset: str
    market: str
    key: str
    first_seed: int
    published_saving: float | None
    terms: Terms
    phases: list[Any]
    """The market of each repetition, or one for all."""
    keywords: dict[str, Any] = field(default_factory=dict)
    """They hold the data and the market themselves, whose files may change. A stored setting has none."""

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Setting:
        given = stored["terms"]
        prices, budget = map(from_micros, given["payment_micros"]), from_micros(given["budget_micros"])
        terms = Terms.of_payments(prices, budget, given["batch_size"], given["labels_per_item"])
        names = [stored[name] for name in ("dataset", "market", "key", "first_seed", "published_saving")]
        return cls(*names, terms=terms, phases=stored["markets"])  # type: ignore[misc]

    def description(self) -> dict[str, Any]:
        terms = {
            "payment_micros": [source.price_nanos // NANOS_PER_MICRO for source in self.terms.sources],
            "budget_micros": self.terms.budget_nanos // NANOS_PER_MICRO,
            "batch_size": self.terms.batch_size,
            "labels_per_item": self.terms.labels_per_item,
        }
        names = ("dataset", "market", "key", "first_seed", "published_saving")
        return {name: getattr(self, name) for name in names} | {"terms": terms, "markets": self.phases}

    def __str__(self) -> str:
        return f"{self.dataset}, {self.market}"

    @property
    def is_drawn(self) -> bool:
        return _is_drawn(self.keywords["market"])

    def make_env(self) -> LabelMarketEnv:
        return LabelMarketEnv(**self.keywords)

    def market_in(self, repetition: int) -> Market:
        return _market(self.phases[repetition % len(self.phases)], self.terms)

    def quality_at(self, repetition: int, shares: Floats) -> Floats:
        """Shares × levels, as the market is at the last grid point up to each share."""
        table = self._qualities[repetition % len(self.phases)]
        return table[(shares * (len(table) - 1) + 1e-9).astype(np.intp)]

    @cached_property
    def _qualities(self) -> Floats:
        shares, markets = _grid_shares(self.terms), map(self.market_in, range(len(self.phases)))
        return np.array([[market.quality(share) for share in shares] for market in markets])


def make_settings(datasets: Any, markets: Any, keywords: Mapping[str, Any], seeds: range) -> list[Setting]:
    """Every data set in every market. Raises for a mistake in any of them, before anything is played."""
    allowed = [name for name in inspect.signature(LabelMarketEnv).parameters if name not in NOT_KEYWORDS]
    for name in keywords:
        one_of(name, "keyword", allowed)
    shared = {name: value for name, value in keywords.items() if name not in TABLE_KEYWORDS}
    named_datasets, named_markets = _by_name(datasets, "dataset"), _by_name(markets, "market")
    settings = []
    for dataset_name, dataset in named_datasets.items():
        env = LabelMarketEnv(dataset=dataset, warm_start=0, **keywords)
        task, terms = env.scenario.task, env.scenario.terms
        conditions, version = _conditions(env, dataset, shared)
        for market_name, market in named_markets.items():
            is_drawn = _is_drawn(market)
            spec = market if is_drawn else _market(market, terms).spec()
            offset = SEED_OFFSETS.get(dataset, 0) if is_drawn and isinstance(dataset, str) else 0
            drawn = [_market(spec, terms, seed + offset) for seed in (seeds if is_drawn else seeds[:1])]
            settings.append(
                Setting(
                    dataset_name,
                    market_name,
                    f"{digest(conditions, _market_key(spec, terms))}@{version}",
                    seeds[0] + offset,
                    published_saving(dataset, market, keywords),
                    terms,
                    [_phases(each, _grid_shares(terms)) for each in drawn],
                    {**shared, "dataset": task or dataset, "market": spec, "warm_start": 0},
                )
            )
    return settings


def _conditions(env: LabelMarketEnv, dataset: Any, keywords: Mapping[str, Any]) -> tuple[Any, str]:
    """All that shapes an episode but its market, and the versions of the code that plays it."""
    scenario, terms = env.scenario, env.scenario.terms
    learner = learner_name(scenario.learner, scenario.task_for(0).items)
    values = (
        *(terms.payments, terms.budget_nanos, terms.batch_size, terms.labels_per_item),
        *(env.supply.error_kinds, scenario.gold_labels, scenario.max_holdout),
        learner if isinstance(scenario.learner, str) else [scenario.learner, _trial_scores(scenario)],
        scenario.learner_options,
    )
    data = scenario.task.digest() if scenario.task else dataset
    conditions = [data, {**keywords, **dict(zip(KEYED, values, strict=True))}]
    return conditions, f"{BEHAVIOUR_VERSION}.{LEARNER_VERSIONS[learner]}"


def _trial_scores(scenario: Scenario) -> Floats:
    """What a user's classifier does shows an edit to its code, which its parameters do not."""
    task = scenario.task_for(0)
    classes = [np.flatnonzero(task.labels == each)[:TRIAL_ROWS_PER_CLASS] for each in range(task.n_classes)]
    rows = np.concatenate(classes)
    items, trained = task.items.take(rows), np.arange(0, len(rows), 2)
    learner = make_learner(scenario.learner, items, 0, task.n_classes, **scenario.learner_options)
    learner.fit(trained, task.labels[rows[trained]])
    return learner.score(learner.prepare(items)).round(9)


def _market_key(spec: Any, terms: Terms) -> Any:
    """A user's function is known by its values."""
    return _phases(_market(spec, terms), TRIAL_SHARES) if callable(spec) else spec


def _is_drawn(market: Any) -> bool:
    return isinstance(market, str) and market in DRAWN


def _market(spec: Any, terms: Terms, seed: int = 0) -> Market:
    return make_market(spec, terms.payments, stream(seed, "market"))


def _grid_shares(terms: Terms) -> Floats:
    return grid(terms) / terms.budget_nanos


def _phases(market: Market, shares: Floats) -> Any:
    """A user's function is sampled, so that a report can be rebuilt without it."""
    if not callable(spec := market.spec()):
        return spec
    return [{"from": at, "quality": market.quality(at).tolist(), "drift": True} for at in shares.tolist()]


def _by_name(given: Any, kind: str) -> dict[str, Any]:
    """From one data set or market, a list of them, or a dict that names them."""
    if isinstance(given, Mapping) and given and all(isinstance(name, str) for name in given):
        return dict(given)
    many = list(given) if isinstance(given, list | tuple) and not _is_single(given, kind) else [given]
    if not many:
        raise InputError(f"name at least one {kind}")
    names = [
        _name(each, kind if len(many) == 1 else f"{kind} {number}") for number, each in enumerate(many, 1)
    ]
    if len(set(names)) < len(names):
        names = [
            str(each) if isinstance(each, str | os.PathLike) else n
            for each, n in zip(many, names, strict=True)
        ]
    return dict(zip(names, many, strict=True))


def _is_single(given: list[Any] | tuple[Any, ...], kind: str) -> bool:
    """Whether a sequence is `(X, y)` or one market's phases, and not several data sets or markets."""
    if kind == "market":
        return bool(given) and isinstance(given[0], Mapping) and "from" in given[0]
    is_pair = isinstance(given, tuple) and len(given) == 2
    return is_pair and not any(isinstance(part, str | os.PathLike | tuple) for part in given)


def _name(value: Any, otherwise: str) -> str:
    if isinstance(value, str | os.PathLike):
        return Path(value).stem
    name = getattr(value, "__name__", "") if callable(value) else ""
    return name if name.isidentifier() else otherwise
