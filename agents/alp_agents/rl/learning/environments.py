"""The environments that training runs on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, SupportsFloat

import gymnasium

from alp_agents.rl.learning.defaults import REWARD_SCALES
from alp_agents.rl.regret import RegretReward
from alp_gym import ENV_ID
from alp_gym.observation import Observation

MEAN_STEPS_BEFORE_CUT = 150
UNSCORED_HOLDOUT = 500
"""The regret reads no AUC, so the holdout can be small."""


class RandomCut(gymnasium.Wrapper[Observation, Any, Observation, Any]):
    """Truncates episodes at random, so that more steps fall early, where choices matter most."""

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, _, info = self.env.step(action)
        cut = self.np_random.random() < 1 / MEAN_STEPS_BEFORE_CUT
        return observation, reward, terminated, cut and not terminated, info


def training_env(keywords: Mapping[str, Any], reward: str) -> gymnasium.Env[Observation, Any]:
    """`LabelMarket-v0` with these keywords, and one of its own rewards or "regret"."""
    env: gymnasium.Env[Observation, Any]
    if reward == "regret":
        env = RegretReward(gymnasium.make(ENV_ID, **{"max_holdout": UNSCORED_HOLDOUT, **keywords}))
    else:
        env = gymnasium.make(ENV_ID, **keywords, reward=reward)
    scale = REWARD_SCALES[reward]
    return RandomCut(gymnasium.wrappers.TransformReward(env, lambda value: scale * float(value)))
