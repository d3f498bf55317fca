"""The conditions that a model was trained under, which it needs again in order to act."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from alp_agents.rl.playing.layouts import Layout
from alp_gym.buyer.requester import Requester
from alp_gym.env import LabelMarketEnv
from alp_gym.observation import Observation
from alp_gym.support.checks import parameters_of
from alp_gym.support.errors import InputError
from alp_gym.world.simulation import Scenario

DEFAULT_WARM_START: int = parameters_of(LabelMarketEnv)["warm_start"].default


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
            earlier = np.tile(np.zeros_like(observation), self.frames)
        return np.concatenate([earlier[..., observation.shape[-1] :], observation], axis=-1)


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


class OwnWrapper(NamedTuple):
    name: str
    is_needed: bool
    """False for one that was seen to leave observations and actions alone."""


@dataclass(frozen=True)
class Conditions:
    """None stands for what is unknown. `wrappers` are the user's own, innermost first."""

    layout: Layout | None = None
    n_levels: int | None = None
    warm_start: int = 0
    payments: Sequence[float] | None = None
    transforms: Sequence[Transform] = ()
    wrappers: Sequence[OwnWrapper] | None = ()
    fusion: str | None = None

    @classmethod
    def of_scenario(cls, layout: Layout, scenario: Scenario, fusion: str | None) -> Conditions:
        payments = scenario.terms.payments
        # Drawn sources have no prices until an episode starts.
        ordered = payments if len(set(payments)) == len(payments) else None
        return cls(layout, len(payments), scenario.warm_start, ordered, fusion=fusion)

    @property
    def stacks_frames(self) -> bool:
        return any(not isinstance(transform, Normalize) for transform in self.transforms)

    @property
    def needed_wrappers(self) -> list[str]:
        return [wrapper.name for wrapper in self.wrappers or () if wrapper.is_needed]

    def transform(self, observation: Any, memory: list[Any] | None) -> tuple[Any, list[Any]]:
        """What the model would have been shown in training, and each transform's result for the next call."""
        results = []
        for transform, earlier in zip(self.transforms, memory or [None] * len(self.transforms), strict=True):
            observation = transform(observation, earlier)
            results.append(observation)
        return observation, results

    def check_levels(self, requester: Requester) -> None:
        """For a model that knows a level only by its place."""
        if self.n_levels not in (None, requester.n_levels):
            kind = "sources" if self.layout and self.layout.chooses_items else "payments"
            raise InputError(
                f"this policy was trained on {self.n_levels} {kind} and cannot choose among "
                f"{requester.n_levels}; train one with the same number"
            )
        if self.payments and np.any(np.diff(requester.payments[np.argsort(self.payments)]) < 0):
            ordered = np.sort(requester.payments)[np.argsort(np.argsort(self.payments))]
            raise InputError(
                f"this policy needs the same order of price as in its training; list "
                f"{requester.payments.tolist()} as {ordered.tolist()}"
            )

    def check_wrappers(self, given: Sequence[str]) -> None:
        if self.wrappers is None:
            if not given:
                raise InputError(f"this policy was trained under wrappers. {HAND_OVER}")
            return
        harmless = {wrapper.name for wrapper in self.wrappers} - set(self.needed_wrappers)
        if [name for name in given if name not in harmless] != self.needed_wrappers:
            raise InputError(
                f"this policy was trained under {_listed(self.needed_wrappers)} and was given "
                f"{_listed(given)}. {HAND_OVER}"
            )


HAND_OVER = "Give the function that wrapped its environment as `wrappers=`"


def _listed(names: Sequence[str]) -> str:
    return " inside ".join(names) or "no wrapper"
