"""Everything that decides what a training run learns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium
import joblib

from alp_agents.rl.learning import defaults
from alp_agents.rl.playing.layouts import MARKET
from alp_gym import BEHAVIOUR_VERSION, ENV_ID
from alp_gym.support.checks import one_of, whole_number
from alp_gym.support.errors import InputError

MAX_ENVS = 256


@dataclass(frozen=True)
class Recipe:
    """Each of `environments` holds keywords of `LabelMarket-v0`; the `envs` copies take them in turn.

    `hyperparameters` are keywords of the SB3 algorithm, and replace the tuned ones.
    """

    algorithm: str = "ppo"
    environments: Sequence[Mapping[str, Any]] = field(default_factory=lambda: [{}])
    reward: str = "regret"
    network: str = "shared"
    seed: int = 0
    envs: int = defaults.LEAST_ENVS
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        one_of(self.algorithm, "algorithm", defaults.HYPERPARAMETERS)
        one_of(self.reward, "reward", defaults.REWARD_SCALES)
        one_of(self.network, "network", defaults.NETWORKS)
        whole_number(self.seed, "seed", 0)
        if isinstance(self.environments, Mapping) or not self.environments:
            raise InputError(f"environments must be a list of dicts of keywords, not {self.environments!r}")
        whole_number(self.envs, "envs", len(self.environments), MAX_ENVS)
        if any("reward" in keywords for keywords in self.environments):
            raise InputError("give the reward to the recipe itself, not to one of its environments")

    @property
    def keywords(self) -> list[dict[str, Any]]:
        return [defaults.ENVIRONMENT | dict(keywords) for keywords in self.environments]

    def make_envs(self) -> list[gymnasium.Env[Any, Any]]:
        """One of each environment, with its true holdout. A bad setting fails here and not in a worker."""
        envs = [gymnasium.make(ENV_ID, **keywords) for keywords in self.keywords]
        if len({int(env.get_wrapper_attr("scenario").warm_start) for env in envs}) > 1:
            raise InputError("all environments of one training run need the same warm_start")
        if any(env.action_space != envs[0].action_space for env in envs):
            raise InputError("all environments of one training run need the same number of payments")
        for env in envs:
            env.reset(seed=0)
            env.step(env.get_wrapper_attr("requester").payments.argmin())
        return envs

    def summary(self) -> dict[str, Any]:
        """As JSON, with a digest for whatever is not a plain value: equal summaries mean equal recipes."""
        hyperparameters = defaults.HYPERPARAMETERS[self.algorithm] | dict(self.hyperparameters)
        settings = vars(self) | {"environments": self.keywords, "hyperparameters": hyperparameters}
        return _plain(settings | {"version": f"{BEHAVIOUR_VERSION} {joblib.hash(MARKET.features)[:8]}"})


def _plain(value: Any, key: str = "") -> Any:
    if key in ("dataset", "market") and isinstance(value, str | os.PathLike):
        path = Path(value).expanduser()
        return f"{path.name} {joblib.hash(path.read_bytes())}" if path.is_file() else str(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple) and key != "dataset":
        return [_plain(item) for item in value]
    if value is None or type(value) in (str, int, float, bool):
        return value
    if hasattr(value, "__code__"):
        code = value.__code__
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        constants = [constant for constant in code.co_consts if not hasattr(constant, "co_code")]
        return f"{value.__name__} {joblib.hash((code.co_code, code.co_names, constants, repr(cells)))}"
    return f"{type(value).__name__} {joblib.hash(value)}"
