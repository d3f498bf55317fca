"""The episode loop."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from alp_agents.base import Agent
from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats


@dataclass(frozen=True, eq=False)
class Episode:
    """`levels` has each step's level or source. The others have one more entry, first, for the reset."""

    levels: NDArray[np.int64]
    spent: Floats
    auc: Floats
    n_labels: NDArray[np.int64]
    right_labels: NDArray[np.int64]
    total_reward: float
    seconds_deciding: float


class Decisions:
    """An agent's actions, until it stops or nothing is left to buy. Buy each before asking for the next."""

    def __init__(self, agent: Agent, requester: Requester) -> None:
        self._agent, self._requester = agent, requester
        self.seconds = 0.0

    def __iter__(self) -> Iterator[int | Request]:
        agent, requester = self._agent, self._requester
        decide = agent.choose if requester.terms.whole_batches else agent.request
        while requester.can_buy():
            started = time.perf_counter()
            actions = [] if agent.stops(requester) else [decide(requester)]
            self.seconds += time.perf_counter() - started
            if not actions:
                return
            yield actions[0]


def reset_options(env: gymnasium.Env[Any, Any], agent: Agent, market: Any = None) -> dict[str, Any]:
    """The fusion that the agent brings, where the environment takes one, and any other market."""
    wanted = {"market": market, "fusion": agent.fusion}
    return {name: wanted[name] for name in env.get_wrapper_attr("reset_options") if wanted[name] is not None}


def play(env: gymnasium.Env[Any, Any], agent: Agent, seed: int, market: Any = None) -> Episode:
    """Play one episode. The seed goes to the environment and to the agent, which use separate streams."""
    agent.reset(seed=seed)
    _, info = env.reset(seed=seed, options=reset_options(env, agent, market))
    simulation = env.get_wrapper_attr("simulation")
    ledger = simulation.requester.ledger
    opening, total_reward = ledger.n_purchases, 0.0
    states = [(info["spent"], info["auc"], info["n_labels"], simulation.right_labels)]
    decisions = Decisions(agent, simulation.requester)
    for action in decisions:
        _, reward, terminated, truncated, info = env.step(action)
        total_reward += float(reward)
        if ledger.n_purchases == opening + len(states):
            states.append((info["spent"], info["auc"], info["n_labels"], simulation.right_labels))
        if terminated or truncated:
            break
    spent, auc, n_labels, right_labels = map(np.array, zip(*states, strict=True))
    levels = ledger.purchase_sources[opening:].copy()
    return Episode(levels, spent, auc, n_labels, right_labels, total_reward, decisions.seconds)
