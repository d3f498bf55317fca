"""Running a user's own wrappers between a model and a requester, where there is no environment to wrap.

The wrappers go around a stand-in. When they ask it for a step whose outcome is not known yet, that step is
the agent's choice: the call is abandoned, and made again from a copy of the wrappers once it was bought.
"""

import copy
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from alp_agents.rl.playing.layouts import Layout
from alp_agents.rl.playing.probing import TRANSPARENT, layer_names
from alp_agents.specs import is_reference, load_reference
from alp_gym.buyer.requester import Requester
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

Wrap = Callable[[Any], Any]
Wrappers = Wrap | str | Sequence[Wrap | str] | None
MOST_IDLE_STEPS = 1000


def as_wraps(wrappers: Wrappers) -> tuple[Wrap, ...]:
    """Innermost first."""
    listed = wrappers if isinstance(wrappers, list | tuple) else [] if wrappers is None else [wrappers]
    wraps: list[Any] = [
        load_reference(each) if isinstance(each, str) and is_reference(each) else each for each in listed
    ]
    for wrap in wraps:
        if not callable(wrap):
            raise InputError(
                f"wrappers must be functions that wrap an environment, or module:name, not {wrap!r}"
            )
    return tuple(wraps)


class _Unbought(BaseException):
    """Carries an action out through the wrappers. They may catch any Exception, so it is none."""


class _Shared:
    """Copies of the wrappers all keep the one object."""

    def __deepcopy__(self, _: Any) -> Any:
        return self


class _CurrentRequester(_Shared):
    """A wrapper may keep this from one step to the next, as it may the real requester."""

    def __init__(self, requester: Requester) -> None:
        self.current = requester

    def __getattr__(self, name: str) -> Any:
        if "current" not in vars(self):
            raise AttributeError(name)
        return getattr(self.current, name)


class _StandIn(_Shared, gymnasium.Env[Any, Any]):
    def __init__(self, requester: Requester, layout: Layout) -> None:
        self.requester: Any = _CurrentRequester(requester)
        self.scenario = SimpleNamespace(terms=requester.terms)
        self.observation_space = layout.space(requester.n_levels)
        self.action_space = gymnasium.spaces.Discrete(layout.n_rules * requester.n_levels)
        self.outcomes: list[tuple[Any, float, dict[str, Any]]] = []
        self._layout = layout

    @property
    def simulation(self) -> Any:
        raise InputError("a wrapper reads the simulation or the market, which no agent may see; leave it out")

    market = simulation

    def action_masks(self) -> Any:
        return self._layout.masks(self.requester)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, _, info = self.outcomes.pop(0)
        return observation, info

    def step(self, action: Any) -> Any:
        if not self.outcomes:
            raise _Unbought(action)
        observation, reward, info = self.outcomes.pop(0)
        return observation, reward, False, False, info


class Replay:
    """One episode. Two sets of the wrappers get different made-up rewards and AUCs, and have to agree."""

    def __init__(self, wraps: Sequence[Wrap], layout: Layout, requester: Requester, seed: int) -> None:
        self._inner, self._layout, self._seed = _StandIn(requester, layout), layout, seed
        self._chains = [self._wrapped(wraps) for _ in range(2)]
        self._unread: list[tuple[Any, dict[str, Any]]] = []
        self._pending: list[Any] = []
        """The model's last action, which the wrappers are busy with. Before it, they are resetting."""
        self._calls, self._spent = 0, 0.0

    @property
    def env(self) -> Any:
        return self._chains[0]

    @property
    def names(self) -> list[str]:
        """Innermost first."""
        return [name for name in layer_names(str(self.env))[-2::-1] if name not in TRANSPARENT]

    def next_action(self, requester: Requester, decide: Callable[[Any, Any], Any]) -> Any:
        """Call once after each purchase. None means that the wrappers ended the episode."""
        self._inner.requester.current = requester
        info = {
            "cost": requester.spent - self._spent,
            "spent": requester.spent,
            "n_labels": requester.n_labels,
            "action_mask": self._layout.masks(requester).astype(np.int8),
        }
        self._spent = requester.spent
        self._unread.append((self._layout.observe(requester), info))
        for _ in range(MOST_IDLE_STEPS):
            chains = [self._copy(chain) for chain in self._chains]
            first, second = (self._call(chain, index) for index, chain in enumerate(chains))
            if not data_equivalence(first, second, exact=True):
                raise InputError(
                    "the wrappers depend on the reward or the holdout's AUC, which no agent may see, or on "
                    "state or chance that lies outside them, which cannot be replayed"
                )
            if "unbought" in first:
                return first["unbought"]
            if first["terminated"]:
                return None
            self._chains, self._unread, self._calls = chains, [], self._calls + 1
            self._pending = [decide(first["observation"], self.env.get_wrapper_attr("action_masks"))]
        raise InputError(f"the wrappers took {MOST_IDLE_STEPS:,} steps without buying anything")

    def _call(self, chain: Any, index: int) -> dict[str, Any]:
        made_up = stream(self._seed, "made up", self._calls, index)
        self._inner.np_random = stream(self._seed, "wrappers", self._calls)
        self._inner.outcomes = [
            (seen.copy(), (-1) ** index * made_up.random(), info | {"auc": (index + made_up.random()) / 2})
            for seen, info in self._unread
        ]
        try:
            if not self._pending:
                return {"observation": chain.reset()[0], "terminated": False}
            observation, _, terminated, _, _ = chain.step(copy.deepcopy(self._pending[0]))
        except _Unbought as unbought:
            return {"unbought": unbought.args[0]}
        return {"observation": observation, "terminated": bool(terminated)}

    def _wrapped(self, wraps: Sequence[Wrap]) -> Any:
        env: Any = self._inner
        for wrap in wraps:
            env = wrap(env)
        if getattr(env, "unwrapped", None) is not self._inner:
            raise InputError("wrappers must return the environment that they are given, wrapped")
        return env

    def _copy(self, chain: Any) -> Any:
        try:
            return copy.deepcopy(chain)
        except TypeError as error:
            raise InputError(
                f"the wrappers cannot be copied ({error}); leave out those that only keep a log"
            ) from error
