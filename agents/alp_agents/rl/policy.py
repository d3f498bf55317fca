"""Saved policies, which run in NumPy."""

import dataclasses
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from alp_agents.rl.playing.conditions import Conditions
from alp_agents.rl.playing.inspection import Traces, conditions_of
from alp_agents.rl.playing.networks import Network, network_from_state
from alp_agents.rl.playing.observing import ObservingAgent, Sight, check_same_spaces, explored
from alp_agents.rl.playing.policy_files import Saved, read_policy, write_policy
from alp_agents.rl.playing.replay import Wrappers
from alp_gym.buyer.requester import Requester
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError

SHIPPED = Path(__file__).with_name("policies")
GAIN_TRAINING_SEEDS = 3
CHECKED_OBSERVATIONS = 50


class Policy(ObservingAgent):
    """Takes the open action with the best score or, unless `deterministic`, draws one as its model would.

    `training` says how the policy was made, for people to read.
    """

    version: int | None = 1

    def __init__(
        self,
        network: Network,
        conditions: Conditions,
        seed: int = 0,
        deterministic: bool = True,
        training: dict[str, Any] | None = None,
        wrappers: Wrappers = None,
    ) -> None:
        super().__init__(seed, conditions, wrappers)
        self.network = network
        self.deterministic = deterministic
        self.training = training or {}
        if self.wraps:
            # The user's code can change while the file stays the same.
            self.version = None

    def check_fit(self, requester: Requester) -> None:
        if self.network.kind != "shared" or self.conditions.transforms or self.wraps:
            super().check_fit(requester)

    def check_spaces(self, shape: tuple[int, ...] | None, action_space: Any) -> None:
        if self.network.kind == "mlp":
            inputs, outputs = self.network.layers[0][0].shape[1], len(self.network.layers[-1][1])
            given = shape and (math.prod(shape),), action_space
            check_same_spaces(((inputs,), gymnasium.spaces.Discrete(outputs)), given)

    def predict(self, sight: Sight, state: None) -> tuple[int, None]:
        scores, exploration = (
            self.network.scores(sight.observation).astype(np.float64),
            self.network.exploration,
        )
        if not self.deterministic and exploration is None:
            scores += sight.rng().gumbel(size=len(scores))
        # Under an action wrapper the masks may be for other actions, so only a model that had them gets them.
        if self.network.takes_masks or not self.wraps:
            scores[~np.asarray(sight.masks(), bool)] = -np.inf
        if not self.deterministic and exploration is not None:
            return explored(sight.rng(), exploration, len(scores), scores.argmax()), None
        return int(scores.argmax()), None

    def save(self, path: str | os.PathLike[str]) -> None:
        write_policy(Path(path), Saved(self.network, self.conditions, self.deterministic, self.training))


def network_of(model: Any) -> Network:
    """A copy of an SB3 model's network as it is now."""
    state = {name: tensor.cpu().numpy().copy() for name, tensor in model.policy.state_dict().items()}
    exploration = getattr(model, "exploration_rate", None)
    module = type(model.policy).__module__
    return network_from_state(module, model.policy_kwargs, state, Traces.of_model(model), exploration)


def save_policy(
    model: Any,
    path: str | os.PathLike[str],
    env: Any = None,
    deterministic: bool = True,
    wrappers: Wrappers = None,
) -> None:
    """Save an SB3 model's weights with the warm start, normalization and stacking of its environment.

    The file holds only the names of `wrappers`, so `load_policy` needs them again.
    """
    network = network_of(model)
    conditions = conditions_of(model, env, bool(wrappers))
    _check_copy(network, model)
    Policy(network, conditions, deterministic=deterministic, wrappers=wrappers).save(path)


def _check_copy(network: Network, model: Any) -> None:
    shape = CHECKED_OBSERVATIONS, *model.observation_space.shape
    observations = np.random.default_rng(0).random(shape, np.float32)
    for observation, action in zip(
        observations, model.predict(observations, deterministic=True)[0], strict=True
    ):
        scores = network.scores(observation)
        if not np.isclose(scores[action], scores.max(), rtol=1e-3, atol=1e-4):
            raise InputError(
                "this model does not act as its weights alone would, so it was changed after it was built; "
                "wrap it in SB3Agent"
            )


def load_policy(
    path: str | os.PathLike[str],
    seed: int = 0,
    warm_start: int | None = None,
    deterministic: bool | None = None,
    wrappers: Wrappers = None,
) -> Policy:
    """From a file of `alp-train`, `save_policy` or SB3's `model.save`. Only the last needs PyTorch.

    The options replace what the file says. SB3's file does not say, so it gets the environment's
    default warm start and acts deterministically.
    """
    try:
        saved = read_policy(Path(path), bool(wrappers))
    except InputError as error:
        raise InputError(f"cannot use the policy {path}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, IsADirectoryError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole file from alp-train, save_policy or SB3's model.save ({error})"
        ) from error
    if deterministic not in (None, True, False):
        raise InputError(f"deterministic must be True or False, not {deterministic!r}")
    conditions = saved.conditions
    if warm_start is not None:
        conditions = dataclasses.replace(conditions, warm_start=warm_start)
    deterministic = saved.deterministic if deterministic is None else deterministic
    return Policy(saved.network, conditions, seed, deterministic, saved.training, wrappers)


def shipped_ppo(seed: int = 0) -> Policy:
    return load_policy(SHIPPED / "ppo.npz", seed)


def shipped_dqn(seed: int = 0) -> Policy:
    return load_policy(SHIPPED / "dqn.npz", seed)


def shipped_ppo_gain(seed: int = 0, training_seed: int = 0) -> Policy:
    number = whole_number(training_seed, "training_seed", 0, GAIN_TRAINING_SEEDS - 1)
    return load_policy(SHIPPED / f"ppo-gain.{number}.npz", seed)


def shipped_ppo_hard(seed: int = 0) -> Policy:
    return load_policy(SHIPPED / "ppo-hard.npz", seed)


def shipped_ppo_select(seed: int = 0) -> Policy:
    return load_policy(SHIPPED / "ppo-select.npz", seed)
