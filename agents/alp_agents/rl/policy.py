"""Saved policies, which run in NumPy. docs/training.md describes their file."""

from __future__ import annotations

import dataclasses
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from alp_agents.base import best_affordable
from alp_agents.rl.playing.conditions import TRANSFORMS, Conditions, conditions_of
from alp_agents.rl.playing.networks import Network, network_from_state
from alp_agents.rl.playing.observing import ObservingAgent
from alp_agents.rl.playing.sb3_files import WEIGHTS, read_sb3_zip
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.buyer.requester import Requester
from alp_gym.observation import GLOBAL_FEATURES, LEVEL_FEATURES
from alp_gym.support.atomic import replacing
from alp_gym.support.errors import InputError

FORMAT_VERSION = 1
MAX_BYTES = 500_000_000
SHIPPED = Path(__file__).with_name("policies")
FEATURES = {"global": list(GLOBAL_FEATURES), "level": list(LEVEL_FEATURES)}


class Policy(ObservingAgent):
    """Takes the affordable level with the best score or, unless `deterministic`, draws by softmax.

    `training` says how the policy was made, for people to read.
    """

    version = 1

    def __init__(
        self,
        network: Network,
        conditions: Conditions,
        seed: int = 0,
        deterministic: bool = True,
        training: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(seed, conditions.warm_start, has_memory=conditions.stacks_frames)
        self.network = network
        self.conditions = conditions
        self.deterministic = deterministic
        self.training = training or {}

    @classmethod
    def of_model(cls, model: Any, env: Any = None, **options: Any) -> Policy:
        """A copy of an SB3 model's policy as it is now."""
        state = {name: tensor.cpu().numpy().copy() for name, tensor in model.policy.state_dict().items()}
        network = network_from_state(type(model.policy).__module__, model.policy_kwargs, state)
        return cls(network, conditions_of(model, env), **options)

    def check_fit(self, requester: Requester) -> None:
        if self.network.kind != "shared" or self.conditions.transforms:
            self.conditions.check_fit(requester)

    def act(self, requester: Requester, memory: Any) -> tuple[int, Any]:
        observation, memory = self.conditions.observe(requester, memory)
        scores = self.network.scores(observation).astype(np.float64)
        if not self.deterministic:
            scores += self.rng(requester).gumbel(size=len(scores))
        return best_affordable(requester, scores), memory

    def save(self, path: str | os.PathLike[str]) -> None:
        conditions = self.conditions
        described = {
            "format_version": FORMAT_VERSION,
            "behaviour_version": BEHAVIOUR_VERSION,
            "features": FEATURES,
            "network": self.network.kind,
            "activation": self.network.activation,
            "layers": len(self.network.layers),
            "deterministic": self.deterministic,
            "n_levels": conditions.n_levels,
            "payments": conditions.payments,
            "warm_start": conditions.warm_start,
            "transforms": [[type(step).__name__, vars(step)] for step in conditions.transforms],
            "training": self.training,
        }
        arrays: dict[str, Any] = {"description": json.dumps(described)}
        for index, (weights, biases) in enumerate(self.network.layers):
            arrays |= {f"weights_{index}": weights, f"biases_{index}": biases}
        with replacing(Path(path)) as file:
            np.savez_compressed(file, **arrays)


def save_policy(
    model: Any, path: str | os.PathLike[str], env: Any = None, deterministic: bool = True
) -> None:
    """Save an SB3 model's weights with the warm start, normalization and stacking of its environment."""
    Policy.of_model(model, env, deterministic=deterministic).save(path)


def load_policy(
    path: str | os.PathLike[str],
    seed: int = 0,
    warm_start: int | None = None,
    deterministic: bool | None = None,
) -> Policy:
    """From a file of `alp-train`, `save_policy` or SB3's `model.save`. Only the last needs PyTorch.

    The options replace what the file says. SB3's file does not say, so it gets the environment's
    default warm start and acts deterministically.
    """
    try:
        saved = _read(Path(path))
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
    return Policy(saved.network, conditions, seed, deterministic, saved.training)


def shipped_ppo(seed: int = 0) -> Policy:
    return load_policy(SHIPPED / "ppo.npz", seed)


def shipped_dqn(seed: int = 0) -> Policy:
    return load_policy(SHIPPED / "dqn.npz", seed)


def _read(path: Path) -> Policy:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_BYTES:
            raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
        if WEIGHTS in archive.namelist():
            return Policy(*read_sb3_zip(archive))
    with np.load(path, allow_pickle=False) as arrays:
        described = json.loads(arrays["description"].item())
        _check_versions(described)
        layers = [(arrays[f"weights_{i}"], arrays[f"biases_{i}"]) for i in range(described["layers"])]
    transforms = [TRANSFORMS[name](**fields) for name, fields in described["transforms"]]
    return Policy(
        Network(described["network"], described["activation"], layers),
        Conditions(described["n_levels"], described["warm_start"], described["payments"], transforms),
        deterministic=described["deterministic"],
        training=described["training"],
    )


def _check_versions(described: dict[str, Any]) -> None:
    if described["format_version"] > FORMAT_VERSION:
        raise InputError(f"its format {described['format_version']} is newer than this alp-gym; upgrade")
    if described["behaviour_version"] != BEHAVIOUR_VERSION:
        raise InputError(
            f"it was trained on behaviour version {described['behaviour_version']} of the environment, "
            f"and this is version {BEHAVIOUR_VERSION}; train it again"
        )
    if described["features"] != FEATURES:
        raise InputError("it was trained on an observation with other features; train it again")
