"""Measuring PPO's rewards, values and advantages in units that shrink as the labels grow.

The first purchases gain a hundred times as much AUC as later ones, and would drown them. Only the units
change: the discount makes up for it from step to step, so the return and the best policy stay the same.
"""

from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from alp_agents.rl.playing.layouts import Layout
from alp_gym.items import Floats
from alp_gym.observation import LARGEST_COUNT

FEW_LABELS, USUAL_LABELS, MANY_LABELS = 10, 200, 600


def units(observations: Floats, layout: Layout) -> Floats:
    labels = np.expm1(observations[..., layout.whole.index("labels")] * np.log(LARGEST_COUNT))
    return np.asarray(USUAL_LABELS / (np.minimum(labels, MANY_LABELS) + FEW_LABELS))


class EvenRewards(VecEnvWrapper):
    """Gives each reward in the unit of the state that its step began in."""

    def __init__(self, venv: VecEnv, layout: Layout) -> None:
        super().__init__(venv)
        self._layout = layout

    def reset(self) -> Any:
        self._seen: Any = self.venv.reset()
        return self._seen

    def step_wait(self) -> Any:
        before = units(self._seen, self._layout)
        self._seen, rewards, dones, infos = self.venv.step_wait()
        return self._seen, (rewards / before).astype(np.float32), dones, infos


class _EvenReturns:
    def __init__(self, *arguments: Any, layout: Layout, **options: Any) -> None:
        self._layout = layout
        super().__init__(*arguments, **options)

    def compute_returns_and_advantage(self: Any, last_values: Any, dones: Any) -> None:
        """SB3's GAE, with a discount for each step. Where a rollout or episode is cut, the unit stays."""
        unit = units(self.observations, self._layout)
        goes_on = 1 - np.vstack([self.episode_starts[1:], dones])
        discounts = self.gamma * goes_on * np.vstack([unit[1:], unit[-1]]) / unit
        surprises = (
            self.rewards + discounts * np.vstack([self.values[1:], last_values.numpy().ravel()]) - self.values
        )
        advantage = 0.0
        for step in reversed(range(self.buffer_size)):
            self.advantages[step] = advantage = (
                surprises[step] + self.gae_lambda * discounts[step] * advantage
            )
        self.returns = self.advantages + self.values


class EvenBuffer(_EvenReturns, RolloutBuffer):
    """For PPO."""


class EvenMaskableBuffer(_EvenReturns, MaskableRolloutBuffer):
    """For MaskablePPO."""
