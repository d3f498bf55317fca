"""A setting: one data set in one market, with the environment's other keywords."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from alp_bench.keys import digest, object_digest
from alp_bench.planning.published import published_saving
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.env import LabelMarketEnv
from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream
from alp_gym.world.markets import DRAWN, Market, make_market

# So that each data set meets other drawn markets.
SEED_OFFSETS = {"mushroom": 10_000, "pendigits": 20_000}
TABLE_KEYWORDS = ("target", "positive", "exclude")
NOT_KEYWORDS = ("dataset", "market", "warm_start", "reward", "render_mode")


@dataclass(frozen=True, eq=False)
class Setting:
    """`keywords` hold the data and the market themselves, since their files may change or be elsewhere."""

    dataset: str
    market: str
    keywords: dict[str, Any]
    key: str
    seed_offset: int
    published_saving: float | None

    @property
    def is_drawn(self) -> bool:
        return isinstance(self.keywords["market"], str)

    def make_env(self) -> LabelMarketEnv:
        return LabelMarketEnv(**self.keywords)

    def market_for(self, seed: int, payments: tuple[float, ...]) -> Market:
        return make_market(self.keywords["market"], payments, stream(seed, "market"))


def make_settings(datasets: Any, markets: Any, keywords: Mapping[str, Any]) -> list[Setting]:
    """Every data set in every market. Raises for a mistake in any of them, before anything is played."""
    allowed = [name for name in inspect.signature(LabelMarketEnv).parameters if name not in NOT_KEYWORDS]
    for name in keywords:
        one_of(name, "keyword", allowed)
    shared = {name: value for name, value in keywords.items() if name not in TABLE_KEYWORDS}
    named_datasets, named_markets = _by_name(datasets, "dataset"), _by_name(markets, "market")
    settings = []
    for dataset_name, dataset in named_datasets.items():
        env = LabelMarketEnv(dataset=dataset, warm_start=0, **keywords)
        scenario = env.scenario
        conditions = (
            BEHAVIOUR_VERSION,
            scenario.task.digest() if scenario.task else dataset,
            asdict(scenario.terms),
            [env.supply.error_kinds, scenario.gold_labels, scenario.max_holdout],
            value_key([scenario.learner, scenario.learner_options]),
            # A user's pipeline may pick columns by name, which the data's digest leaves out.
            None
            if isinstance(scenario.learner, str)
            else scenario.task and repr(scenario.task.items.columns),
        )
        for market_name, market in named_markets.items():
            is_drawn = isinstance(market, str) and market in DRAWN
            spec = (
                market
                if is_drawn
                else make_market(market, scenario.terms.payments, stream(0, "market")).spec()
            )
            arguments = {**shared, "dataset": scenario.task or dataset, "market": spec, "warm_start": 0}
            offset = SEED_OFFSETS.get(dataset, 0) if is_drawn and isinstance(dataset, str) else 0
            key = digest(conditions, value_key(spec))
            published = published_saving(dataset, market, keywords)
            settings.append(Setting(dataset_name, market_name, arguments, key, offset, published))
    return settings


def value_key(value: Any) -> str:
    """Plain values as they are, which is the same on every machine, and other objects by their digest."""
    return json.dumps(value, sort_keys=True, default=object_digest)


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
