"""The key of a setting: a stated list of all that shapes its episodes, and the versions of the code."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from alp_bench.planning.setting import market_for, plain_phases
from alp_bench.storage.keys import digest, file_digest
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.learners import LEARNER_VERSIONS, learner_name, make_learner
from alp_gym.world.crowds.market import MarketSupply
from alp_gym.world.crowds.supply import DescribedSupply, DrawnSupply
from alp_gym.world.markets import is_drawn
from alp_gym.world.simulation import Scenario

KNOWN_BY_THE_DATA = (
    "dataset",
    "market",
    "target",
    "positive",
    "exclude",
    "kinds",
    "embed",
    "id_column",
    "answers",
)
TRIAL_ROWS_PER_CLASS = 100
TRIAL_DRAWS = 200
TRIAL_SHARES = np.linspace(0, 1, 3001)


def conditions_and_version(env: Any, keywords: Mapping[str, Any]) -> tuple[Any, str]:
    """All but the market. A keyword that is not stated here counts only where it is given."""
    scenario, terms = env.scenario, env.scenario.terms
    learner = learner_name(scenario.learner, scenario.task_for(0).items)
    stated = {
        "payments": terms.payments,
        "budget": terms.budget_nanos,
        "batch_size": terms.batch_size,
        "labels_per_item": terms.labels_per_item,
        "errors": env.supply.error_kinds if isinstance(env.supply, MarketSupply) else None,
        "gold_labels": scenario.gold_labels,
        "max_holdout": scenario.max_holdout,
        "learner": learner if isinstance(scenario.learner, str) else [scenario.learner, _trial(scenario)],
        "learner_options": scenario.learner_options,
    }
    if not terms.whole_batches:
        stated["sources"] = _sources(env.supply, keywords.get("sources"))
    others = {name: value for name, value in keywords.items() if name not in KNOWN_BY_THE_DATA}
    data = scenario.task.digest() if scenario.task else keywords["dataset"]
    return [data, others | stated], f"{BEHAVIOUR_VERSION}.{LEARNER_VERSIONS[learner]}"


def setting_key(conditions: Any, version: str, market: Any, terms: Terms) -> str:
    """A user's function is known by its values."""
    if callable(market) and is_drawn(market):
        draws = (market_for(market, terms, seed) for seed in range(TRIAL_DRAWS))
        market = [plain_phases(each, TRIAL_SHARES[::60]) for each in draws]
    elif callable(market):
        market = plain_phases(market_for(market, terms), TRIAL_SHARES)
    return f"{digest(conditions, market)}@{version}"


def _sources(supply: Any, given: Any) -> Any:
    if isinstance(supply, MarketSupply | DrawnSupply):
        return "payments" if isinstance(supply, MarketSupply) else supply.count
    if not isinstance(supply, DescribedSupply):
        return supply.args[0].digest()
    if isinstance(given, str | os.PathLike):
        return file_digest(given)
    return given.to_dict("records") if hasattr(given, "columns") else given


def _trial(scenario: Scenario) -> Floats:
    """The scores of a user's classifier show an edit to its code, which its parameters do not."""
    task = scenario.task_for(0)
    classes = [np.flatnonzero(task.labels == each)[:TRIAL_ROWS_PER_CLASS] for each in range(task.n_classes)]
    rows = np.concatenate(classes)
    items, trained = task.items.take(rows), np.arange(0, len(rows), 2)
    learner = make_learner(scenario.learner, items, 0, task.n_classes, **scenario.learner_options)
    learner.fit(trained, task.labels[rows[trained]])
    return learner.score(learner.prepare(items)).round(9)
