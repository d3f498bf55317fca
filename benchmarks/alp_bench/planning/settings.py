"""From a suite, and what a user gives in place of its parts, to settings."""

import copy
import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alp_bench.planning.published import published_saving
from alp_bench.planning.setting import Setting, grid_shares, market_for, plain_phases
from alp_bench.planning.setting_key import conditions_and_version, setting_key
from alp_bench.planning.suites import CUSTOM, Keywords, Suite
from alp_gym.env import LabelMarketEnv
from alp_gym.sources_env import LabelSourcesEnv
from alp_gym.support.checks import one_of, parameters_of
from alp_gym.support.errors import InputError
from alp_gym.world.crowds.supply import DrawnSupply
from alp_gym.world.markets import is_drawn

# So that each data set meets other drawn markets and sources.
SEED_OFFSETS = {"mushroom": 10_000, "pendigits": 20_000, "pendigits10": 30_000}
SEEDS_APART = 1_000
NOT_KEYWORDS = ("dataset", "market", "warm_start", "reward", "render_mode")


def make_settings(
    datasets: Any, markets: Any, keywords: Mapping[str, Any], seeds: range, suite: Suite = CUSTOM
) -> list[Setting]:
    """Every data set in every market. Raises for a mistake in any of them, before anything is played."""
    make_env: Any = LabelSourcesEnv if suite.chooses_items else LabelMarketEnv
    for name in keywords:
        one_of(
            name,
            "keyword",
            [each for each in parameters_of(make_env) if each not in NOT_KEYWORDS],
        )
    named_datasets = _keywords_by_name(datasets, "dataset", suite.datasets)
    named_markets = _keywords_by_name(markets, "market", suite.markets)
    is_whole = datasets is None and markets is None
    settings: list[Setting] = []
    shared: dict[Any, Any] = {}
    for names in itertools.product(named_datasets, named_markets):
        if is_whole and names in suite.without:
            continue
        given = {**suite.keywords, **named_datasets[names[0]], **named_markets[names[1]], **keywords}
        dataset, market = given["dataset"], given.pop("market", None)
        # Reading a table takes time, so settings that differ in the market alone share it.
        same = names[0], list(named_markets[names[1]]) == ["market"] or names[1]
        if same not in shared:
            loaded = given | {"dataset": dataset() if callable(dataset) else dataset}
            env = make_env(**loaded, market=market, warm_start=0)
            shared[same] = env, *conditions_and_version(env, given)
        env, conditions, version = shared[same]
        env = copy.copy(env)
        terms, drawn = env.scenario.terms, is_drawn(market) or isinstance(env.supply, DrawnSupply)
        spec = market if drawn or market is None else market_for(market, terms).spec()
        if spec is not None:
            env.supply = env.supply.in_market(spec)
        offset = SEED_OFFSETS.get(dataset, 0) if drawn and isinstance(dataset, str) else 0
        offset += SEEDS_APART * suite.place(*names)
        market_seeds = [] if suite.chooses_items else seeds if drawn else seeds[:1]
        phases = [
            plain_phases(market_for(spec, terms, seed + offset), grid_shares(terms)) for seed in market_seeds
        ]
        changes = {name: value for name, value in given.items() if name != "dataset"}
        published = None if suite.chooses_items else published_saving(dataset, market, changes)
        key = setting_key(conditions, version, spec, terms)
        settings.append(Setting(*names, key, seeds[0] + offset, published, terms, phases, drawn, env))
    return settings


def _keywords_by_name(given: Any, kind: str, of_suite: Any) -> dict[str, Keywords]:
    """A suite's own data sets and markets can be given by name."""
    known = of_suite if isinstance(of_suite, Mapping) else {}
    named = _by_name(of_suite if given is None else given, kind)
    values = {
        name: known.get(value, value) if isinstance(value, str) else value for name, value in named.items()
    }
    return {
        name: value if isinstance(value, Keywords) else Keywords({kind: value})
        for name, value in values.items()
    }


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
        return Path(value).stem if os.path.exists(value) else str(value)
    name = getattr(value, "__name__", "") if callable(value) else ""
    return name if name.isidentifier() else otherwise
