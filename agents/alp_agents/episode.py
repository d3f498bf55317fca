"""The episode loop."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from alp_agents.base import Agent
from alp_gym.items import Floats


@dataclass(frozen=True, eq=False)
class Episode:
    """`levels` has an entry per step. The other arrays have one more, first, for the state at reset."""

    levels: NDArray[np.int64]
    spent: Floats
    auc: Floats
    n_labels: NDArray[np.int64]
    right_labels: NDArray[np.int64]
    total_reward: float
    seconds_deciding: float


def play(env: gymnasium.Env[Any, Any], agent: Agent, seed: int, market: Any = None) -> Episode:
    """Play one episode. The seed goes to the environment and to the agent, which use separate streams."""
    agent.reset(seed=seed)
    _, info = env.reset(seed=seed, options=None if market is None else {"market": market})
    simulation = env.get_wrapper_attr("simulation")
    requester = simulation.requester
    infos, levels = [info], []
    total_reward = seconds_deciding = 0.0
    done = False
    while not done:
        started = time.perf_counter()
        level = None if agent.stops(requester) else agent.choose(requester)
        seconds_deciding += time.perf_counter() - started
        if level is None:
            break
        _, reward, terminated, truncated, info = env.step(level)
        total_reward += float(reward)
        done = terminated or truncated
        if info["cost"]:
            levels.append(int(level))
            infos.append(info)

    spent, auc, n_labels = (np.array([info[key] for info in infos]) for key in ("spent", "auc", "n_labels"))
    right_so_far = np.append(0, np.cumsum(requester.labels == simulation.crowd.truth[requester.rows]))
    return Episode(
        np.array(levels, np.int64),
        spent,
        auc,
        n_labels,
        right_so_far[n_labels],
        total_reward,
        seconds_deciding,
    )
