"""Finding out whether a wrapper changes observations or actions, by playing an episode through a copy."""

import copy
import functools
import re
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from alp_agents.rl.playing.layouts import native_layout
from alp_gym import ENV_ID
from alp_gym.buyer.selection import as_request

TRANSPARENT = frozenset(
    {
        *("PassiveEnvChecker", "OrderEnforcing", "TimeLimit", "RecordEpisodeStatistics", "RecordVideo"),
        *("RenderCollection", "HumanRendering", "TransformReward", "NormalizeReward", "ClipReward"),
        *("Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder", "DataCollector"),
        *("RegretReward", "RandomCut"),
    }
)
"""Wrappers of Gymnasium, SB3, Minari and ours that leave both alone."""
STEPS = 200
LEAST_STEPS = 8

_OBSERVATIONS, _ACTIONS, _MASKS = "changes observations", "changes actions", "changes the action masks"


def layer_names(text: str) -> list[str]:
    """From the `str` of an environment: its wrappers, outermost first, and then its own class."""
    return re.findall(r"<(\w+)(?=<| instance)", text)


class _Spy(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Has the spaces of `inner`, shows random observations, and notes actions, over a real episode."""

    def __init__(self, base: Any, inner: Any) -> None:
        super().__init__(copy.deepcopy(base))
        self.observation_space, self.action_space = copy.deepcopy(
            (inner.observation_space, inner.action_space)
        )
        self.observation_space.seed(0)
        self.action_space.seed(0)
        self.actions: list[Any] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._show(), self.env.reset(seed=0)[1]

    def step(self, action: Any) -> Any:
        self.actions.append(action)
        base: Any = self.env
        # The dearest purchases end the episode soonest, and some wrappers act only near its end.
        prices = np.resize(base.requester.payments + 1, base.action_space.n)
        return self._show(), *base.step(np.argmax(prices * base.action_masks()))[1:]

    def difference(self, observation: Any, actions: list[Any]) -> str:
        taken, self.actions = self.actions, []
        if len(taken) != len(actions) or not all(map(np.array_equal, taken, actions, strict=True)):
            return _ACTIONS
        return "" if data_equivalence(observation, self._shown, exact=True) else _OBSERVATIONS

    def _show(self) -> Any:
        self._shown = self.observation_space.sample()
        return copy.deepcopy(self._shown)


def _says_why_it_failed(probe: Callable[[Any], str]) -> Callable[[Any], str]:
    @functools.wraps(probe)
    def guarded(layer: Any) -> str:
        try:
            return probe(layer)
        except Exception as error:
            return f"could not be checked ({type(error).__name__}: {error})"

    return guarded


@_says_why_it_failed
def wrapper_difference(wrapper: Any) -> str:
    """Empty if there is none."""
    if difference := _spaces_difference(wrapper, wrapper.env):
        return difference
    spy = _Spy(wrapper.unwrapped, wrapper.env)
    outer = copy.deepcopy(wrapper, {id(wrapper.env): spy, id(wrapper.unwrapped): spy.unwrapped})
    difference = spy.difference(outer.reset(seed=0)[0], [])
    for _ in range(STEPS):
        masks = [env.get_wrapper_attr("action_masks")() for env in (outer, spy)]
        if difference or not np.array_equal(*masks):
            return difference or _MASKS
        action = spy.action_space.sample()
        observation, _, terminated, truncated, _ = outer.step(action)
        difference = spy.difference(observation, [action])
        if terminated or truncated:
            break
    return difference


@_says_why_it_failed
def vec_wrapper_difference(wrapper: Any) -> str:
    from stable_baselines3.common.vec_env import DummyVecEnv

    if difference := _spaces_difference(wrapper, wrapper.venv):
        return difference
    base = gymnasium.make(ENV_ID, learner_options={"trees": 4}, max_holdout=100).unwrapped
    inner: Any = DummyVecEnv([lambda: _Spy(base, wrapper.venv)] * wrapper.num_envs)
    # Copying a vector wrapper as a whole recurses without end in its `__getattr__`.
    outer, spy = object.__new__(type(wrapper)), inner.envs[0]
    kept = {
        id(wrapper): outer,
        id(wrapper.venv): inner,
        id(wrapper.class_attributes): wrapper.class_attributes,
    }
    vars(outer).update(copy.deepcopy(vars(wrapper), kept))
    difference = spy.difference(outer.reset()[0], [])
    for _ in range(max(STEPS // wrapper.num_envs, LEAST_STEPS)):
        if difference:
            break
        action = spy.action_space.sample()
        difference = spy.difference(outer.step(np.array([action] * wrapper.num_envs))[0][0], [action])
    return difference


@_says_why_it_failed
def base_difference(subclassed: Any) -> str:
    env, rng = copy.deepcopy(subclassed), np.random.default_rng(0)
    layout = native_layout(env.scenario.terms)
    if env.action_space != gymnasium.spaces.Discrete(layout.n_rules * len(env.scenario.terms.sources)):
        return _ACTIONS
    observation, terminated = env.reset(seed=0)[0], False
    for _ in range(STEPS):
        if not np.array_equal(observation, layout.observe(env.requester)):
            return _OBSERVATIONS
        if terminated:
            break
        action, ledger = rng.choice(np.flatnonzero(layout.masks(env.requester))), env.requester.ledger
        request: Any = as_request(env.requester, action)
        before = ledger.n_purchases
        observation, _, terminated, _, _ = env.step(action)
        if ledger.purchase_sources[before:].tolist() != [request.source]:
            return _ACTIONS
    return ""


def _spaces_difference(outer: Any, inner: Any) -> str:
    if outer.action_space != inner.action_space:
        return _ACTIONS
    return _OBSERVATIONS if outer.observation_space != inner.observation_space else ""
