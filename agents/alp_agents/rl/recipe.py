"""Everything that decides what a training run learns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import gymnasium
import joblib
from gymnasium.envs.registration import load_env_creator

from alp_agents.rl.learning import defaults
from alp_agents.rl.learning.defaults import Tuning
from alp_agents.rl.playing.layouts import EVIDENCE, MARKET, SOURCES, Layout
from alp_gym import BEHAVIOUR_VERSION, ENV_ID
from alp_gym.support.checks import number_between, one_of, parameters_of, whole_number
from alp_gym.support.errors import InputError

MAX_ENVS = 256


@dataclass(frozen=True)
class Recipe:
    """Each of `environments` holds keywords of `env_id`; the `envs` copies take them in turn.

    `reward` is by default the regret, or in `LabelSources-v0` that environment's default. `hyperparameters`
    are keywords of the SB3 algorithm, and replace the tuned ones. `evidence` widens the observation.
    """

    algorithm: str = "ppo"
    environments: Sequence[Mapping[str, Any]] = field(default_factory=lambda: [{}])
    reward: str = ""
    network: str = "shared"
    seed: int = 0
    envs: int = defaults.LEAST_ENVS
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    env_id: str = ENV_ID
    evidence: bool = False
    noise_exponent: float = defaults.NOISE_EXPONENT
    tuning: Tuning | None = None

    def __post_init__(self) -> None:
        one_of(self.algorithm, "algorithm", defaults.ALGORITHMS)
        one_of(self.env_id, "environment", defaults.KEYWORDS)
        object.__setattr__(self, "reward", self.reward or defaults.DEFAULT_REWARDS[self.env_id])
        one_of(self.reward, "reward", defaults.REWARD_SCALES)
        one_of(self.network, "network", defaults.NETWORKS)
        whole_number(self.seed, "seed", 0)
        if isinstance(self.environments, Mapping) or not self.environments:
            raise InputError(f"environments must be a list of dicts of keywords, not {self.environments!r}")
        whole_number(self.envs, "envs", len(self.environments), MAX_ENVS)
        if self.env_id != ENV_ID and (self.evidence or self.reward == "regret"):
            raise InputError(f"{'more evidence' if self.evidence else 'the regret'} is only for {ENV_ID}")
        if (
            number_between(self.noise_exponent, "noise_exponent", 1, 20) != defaults.NOISE_EXPONENT
            and self.reward != "regret"
        ):
            raise InputError(f"noise_exponent belongs to the regret, and not to the reward {self.reward}")
        allowed = parameters_of(load_env_creator(str(gymnasium.spec(self.env_id).entry_point)))
        for name in (name for keywords in self.environments for name in keywords):
            if one_of(name, f"keyword of {self.env_id}", allowed) == "reward":
                raise InputError("give the reward to the recipe itself, not to one of its environments")

    @property
    def tuned(self) -> Tuning:
        return self.tuning or defaults.tuning(self.env_id, self.algorithm, self.reward)

    @property
    def layout(self) -> Layout:
        return SOURCES if self.env_id != ENV_ID else EVIDENCE if self.evidence else MARKET

    @property
    def keywords(self) -> list[dict[str, Any]]:
        usual = defaults.KEYWORDS[self.env_id] | {"warm_start": self.tuned.warm_start}
        return [usual | dict(keywords) for keywords in self.environments]

    def make_envs(self) -> list[gymnasium.Env[Any, Any]]:
        """One of each environment, with its true holdout. A bad setting fails here and not in a worker."""
        envs = [gymnasium.make(self.env_id, **keywords) for keywords in self.keywords]
        for name in ("warm_start", "fusion"):
            if len({keywords.get(name) for keywords in self.keywords}) > 1:
                raise InputError(f"all environments of one training run need the same {name}")
        if any(env.action_space != envs[0].action_space for env in envs):
            raise InputError(
                "all environments of one training run need the same number of payments or sources"
            )
        for env in envs:
            env.step(env.reset(seed=0)[1]["action_mask"].argmax())
        return envs

    def summary(self) -> dict[str, Any]:
        """As JSON, with a digest for whatever is not a plain value: equal summaries mean equal recipes."""
        settings = vars(self) | {
            "environments": self.keywords,
            "hyperparameters": self.tuned.hyperparameters | dict(self.hyperparameters),
            "tuning": asdict(self.tuned),
            "version": f"{BEHAVIOUR_VERSION} {joblib.hash(self.layout.features)[:8]}",
        }
        return _plain(settings)


def _plain(value: Any, key: str = "") -> Any:
    if key in ("dataset", "market", "sources", "answers") and isinstance(value, str | os.PathLike):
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
