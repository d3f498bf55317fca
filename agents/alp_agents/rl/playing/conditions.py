"""The conditions that a model was trained under, which it needs again in order to act."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from alp_gym.buyer.requester import Requester
from alp_gym.env import LabelMarketEnv
from alp_gym.observation import Observation, observation_space, observe
from alp_gym.support.errors import InputError

DEFAULT_WARM_START: int = inspect.signature(LabelMarketEnv).parameters["warm_start"].default


@dataclass(frozen=True)
class Normalize:
    """`VecNormalize`, frozen."""

    mean: Sequence[Any]
    sd: Sequence[Any]
    clip: float

    def __call__(self, observation: Observation, _: None) -> Observation:
        return np.clip((observation - self.mean) / self.sd, -self.clip, self.clip).astype(np.float32)


@dataclass(frozen=True)
class Stack:
    """`VecFrameStack`: frames end to end, oldest first, with zeros before the first."""

    frames: int

    def __call__(self, observation: Observation, earlier: Observation | None) -> Observation:
        if earlier is None:
            earlier = np.zeros(self.frames * len(observation), np.float32)
        return np.concatenate([earlier[len(observation) :], observation])


@dataclass(frozen=True)
class StackRows:
    """Gymnasium's `FrameStackObservation`: a row per frame, with the first repeated before it."""

    frames: int

    def __call__(self, observation: Observation, earlier: Observation | None) -> Observation:
        if earlier is None:
            earlier = np.tile(observation, (self.frames, 1))
        return np.vstack([earlier[1:], observation])


Transform = Normalize | Stack | StackRows
TRANSFORMS = {kind.__name__: kind for kind in (Normalize, Stack, StackRows)}


@dataclass(frozen=True)
class Conditions:
    """`payments` is None where they are unknown. Each transform is given its own last result."""

    n_levels: int
    warm_start: int = DEFAULT_WARM_START
    payments: Sequence[float] | None = None
    transforms: Sequence[Transform] = ()

    @property
    def stacks_frames(self) -> bool:
        return any(not isinstance(transform, Normalize) for transform in self.transforms)

    def observe(self, requester: Requester, memory: list[Any] | None) -> tuple[Observation, list[Any]]:
        """What the model would have been shown in training, and the memory for the next call."""
        observation, results = observe(requester), []
        for transform, earlier in zip(self.transforms, memory or [None] * len(self.transforms), strict=True):
            observation = transform(observation, earlier)
            results.append(observation)
        return observation, results

    def check_fit(self, requester: Requester) -> None:
        if requester.n_levels != self.n_levels:
            raise InputError(
                f"this policy was trained on {self.n_levels} payments and cannot choose among "
                f"{requester.n_levels}; train one with the same number"
            )
        if self.payments and np.any(np.argsort(self.payments) != np.argsort(requester.payments)):
            raise InputError(
                f"this policy was trained on the payments {list(self.payments)}; "
                f"list {requester.payments.tolist()} in the same order of price"
            )


def conditions_of(model: Any, env: Any = None) -> Conditions:
    """Read them from the vector environment that an SB3 model trained on, by default its own."""
    from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

    env = model.get_env() if env is None else env
    n_levels = count_levels(vars(model.action_space))
    if env is None:
        return conditions_from_shape(n_levels, model.observation_space.shape, model._last_obs)
    if not isinstance(env, VecEnv):
        raise InputError(f"env must be the vector environment of training, not a {type(env).__name__}")

    transforms: list[Transform] = []
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecFrameStack):
            transforms.insert(0, Stack(env.stacked_obs.n_stack))
        elif isinstance(env, VecNormalize) and env.norm_obs:
            statistics: Any = env.obs_rms
            sd = np.sqrt(statistics.var + env.epsilon)
            transforms.insert(0, Normalize(statistics.mean.tolist(), sd.tolist(), env.clip_obs))
        env = env.venv
    transforms[:0] = _stacking(n_levels, env.observation_space.shape)
    if getattr(env, "closed", False):
        # Its processes are gone, and cannot be asked for their settings.
        return Conditions(n_levels, transforms=transforms)
    is_padded_otherwise = env.has_attr("padding_type") and env.get_attr("padding_type", 0) != ["reset"]
    if is_padded_otherwise or env.env_is_wrapped(gymnasium.ObservationWrapper, 0)[0]:
        raise InputError(
            "this model's observations went through a wrapper that cannot be replayed; use VecNormalize, "
            "VecFrameStack or FrameStackObservation at its defaults, or wrap a function in ObservationAgent"
        )
    scenario = env.get_attr("scenario", 0)[0]
    return Conditions(n_levels, scenario.warm_start, scenario.terms.payments, transforms)


def count_levels(action_space: Mapping[str, Any]) -> int:
    """From the attributes of a model's action space."""
    if "n" not in action_space:
        raise InputError("this model's actions are not payment levels; it was trained on another environment")
    return int(action_space["n"])


def conditions_from_shape(n_levels: int, shape: Sequence[int] | None, last_seen: Any) -> Conditions:
    """For a model without its environment. `last_seen` is its last observation in training, or None."""
    transforms = _stacking(n_levels, shape)
    if last_seen is not None and (np.min(last_seen) < 0 or np.max(last_seen) > 1):
        raise InputError(
            "this model was trained on normalized observations, and does not hold their statistics; "
            "give its VecNormalize as `env` to SB3Agent or to save_policy"
        )
    return Conditions(n_levels, transforms=transforms)


def _stacking(n_levels: int, shape: Sequence[int] | None) -> list[Transform]:
    (size,) = observation_space(n_levels).shape
    match shape:
        case [length] if length % size == 0:
            return [] if length == size else [Stack(length // size)]
        case [frames, length] if length == size:
            return [StackRows(frames)]
    raise InputError(
        f"this model takes observations of shape {shape and tuple(shape)}, but LabelMarket-v0 with "
        f"{n_levels} payments gives ({size},); it was trained on another environment or another version"
    )
