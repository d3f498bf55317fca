"""The environments that training runs on."""

from collections.abc import Mapping
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from alp_agents.rl.evidence import MoreEvidence
from alp_agents.rl.learning.circumstances import DescribeGain
from alp_agents.rl.learning.defaults import REWARD_SCALES
from alp_agents.rl.recipe import Recipe
from alp_agents.rl.regret import RegretReward
from alp_gym.observation import Observation

UNSCORED_HOLDOUT = 500
"""The regret reads no AUC, so the holdout can be small."""


class RandomCut(gymnasium.Wrapper[Observation, Any, Observation, Any], RecordConstructorArgs):
    """Truncates episodes at random, so that more steps fall early, where choices matter most."""

    def __init__(self, env: gymnasium.Env[Observation, Any], mean_steps: int) -> None:
        RecordConstructorArgs.__init__(self, mean_steps=mean_steps)
        super().__init__(env)
        self._mean_steps = mean_steps

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, _, info = self.env.step(action)
        cut = self.np_random.random() < 1 / self._mean_steps
        return observation, reward, terminated, cut and not terminated, info


def training_env(recipe: Recipe, keywords: Mapping[str, Any]) -> gymnasium.Env[Observation, Any]:
    env: gymnasium.Env[Observation, Any]
    if recipe.reward == "regret":
        env = RegretReward(
            gymnasium.make(recipe.env_id, **{"max_holdout": UNSCORED_HOLDOUT, **keywords}),
            recipe.noise_exponent,
        )
    else:
        env = gymnasium.make(recipe.env_id, **keywords, reward=recipe.reward)
    if recipe.tuned.expected_gain:
        env = DescribeGain(env)
    if recipe.evidence:
        env = MoreEvidence(env)
    scale = REWARD_SCALES[recipe.reward]
    env = gymnasium.wrappers.TransformReward(env, lambda value: scale * float(value))
    return RandomCut(env, recipe.tuned.mean_episode_steps)
