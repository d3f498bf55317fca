"""Scoring a policy on the true holdout, with seeds that neither training nor the benchmark uses."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from alp_agents.base import Agent
from alp_agents.episode import play

FIRST_EVALUATION_SEED = 900_000
MAX_EPISODES = 100_000


def evaluate(agent: Agent, envs: Sequence[gymnasium.Env[Any, Any]], episodes: int) -> dict[str, float]:
    """The means of the final AUC and of the area: AUC averaged over the whole budget."""
    areas, final_aucs = [], []
    for index in range(episodes):
        env = envs[index % len(envs)]
        episode = play(env, agent, FIRST_EVALUATION_SEED + index)
        budget = env.get_wrapper_attr("requester").budget
        areas.append(episode.auc @ np.diff(episode.spent, append=budget) / (budget - episode.spent[0]))
        final_aucs.append(episode.auc[-1])
    return {"area": float(np.mean(areas)), "final_auc": float(np.mean(final_aucs))}
