"""Taking the noise out of the environment's own rewards.

One purchase's gain in AUC is mostly luck. Each reward is that gain times a known factor, so training can use
the gain's expectation, given the true state and the action, in its place. The expectation is a least-squares
fit to the gains of this very run, and assumes nothing about what makes labels good.
"""

from __future__ import annotations

import math
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from alp_agents.rl.playing.layouts import native_layout
from alp_gym.items import Floats
from alp_gym.observation import Observation
from alp_gym.support.seeding import stream

ERROR_MEMORY = 0.7
"""The holdout's error is smoothed over steps, since the last step's luck would bring its noise back."""
LEAST_ERROR = 0.005
BASIS_FUNCTIONS = 200
RIDGE = 0.02
STEPS_PER_FIT = 512
LEAST_STEPS = 2048


class DescribeGain(gymnasium.Wrapper[Observation, Any, Observation, Any], RecordConstructorArgs):
    """Adds to `info` each step's gain, what a gain of 1 would have earned, and the gain's circumstances."""

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._layout = native_layout(env.get_wrapper_attr("scenario").terms)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._seen, info = self.env.reset(seed=seed, options=options)
        self._error = 1 - info["auc"]
        return self._seen, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        base: Any = self.unwrapped
        requester, auc = base.requester, base.simulation.auc
        circumstances, answers = self._circumstances(int(action)), len(requester.ledger)
        self._seen, reward, terminated, truncated, info = self.env.step(action)

        # A share of all answers, or asking about the same few items for ever would seem to go on gaining.
        bought = len(requester.ledger) - answers
        share, error = bought / max(len(requester.ledger), 1), self._error + LEAST_ERROR
        self._error += (1 - ERROR_MEMORY) * (1 - info["auc"] - self._error)
        info |= {
            "gain": info["auc"] - auc,
            "reward_per_gain": base.reward_for(1.0, info["cost"]) if bought else 0.0,
            "circumstances": np.append(
                circumstances, [math.log(error) / 1.5 + 1.5, math.log(share + 1e-3) / 1.5 + 2]
            ),
            "usual_gain": error * share,
            "usual_noise": (error + 0.01) ** 0.75 * (share + 1e-3) ** 0.5,
        }
        return self._seen, reward, terminated, truncated, info

    def _circumstances(self, action: int) -> Floats:
        """Each is about 0, give or take 1."""
        simulation, layout = self.get_wrapper_attr("simulation"), self._layout
        requester, n_classes = simulation.requester, simulation.requester.n_classes
        rule, source = divmod(action, requester.n_levels)
        labels, truth = requester.labels, simulation.crowd.truth[requester.rows]
        right, true, said = (
            np.bincount(each, minlength=n_classes) for each in (truth[labels == truth], truth, labels)
        )
        recall, precision = np.mean((right + 1.5) / (np.array([true, said]) + 2), axis=1)
        accuracy = (right.sum() + 1.5) / (len(labels) + 2)
        quality = simulation.crowd.quality(requester.share_spent)[source]
        rarest = n_classes * (true.min() + 2) / (true.sum() + 2 * n_classes)
        found = [
            *(6 * (np.array([quality, accuracy, recall, precision]) - 0.8)),
            8 * (quality - accuracy),
            3 * rarest - 1.5,
            math.log(len(labels) + 10) - 5,
        ]
        if not layout.chooses_items:
            return np.array(found)
        # What a second opinion or an uncertain item is worth depends on much more.
        whole, blocks = layout.split(self._seen)
        return np.concatenate(
            [
                found,
                [math.log((len(requester.ledger) + 1) / (len(labels) + 1)) * 2 - 1],
                2 * np.eye(layout.n_rules)[rule] - 0.7,
                whole - 0.5,
                blocks[source] - 0.5,
            ]
        )


class GainModel:
    """Ridge regression on fixed random functions of the circumstances. It keeps sums, and no samples."""

    def __init__(self, n_circumstances: int) -> None:
        rng = stream(0, "gain model")
        self._directions = rng.normal(0, 0.3, (n_circumstances, BASIS_FUNCTIONS))
        self._offsets = rng.normal(0, 1, BASIS_FUNCTIONS)
        size = n_circumstances + BASIS_FUNCTIONS + 1
        self.sums = np.zeros((size, size + 1))
        self.weights: Any = np.zeros(size)

    def basis(self, circumstances: Floats, usual_gains: Floats) -> Floats:
        bends = np.tanh(circumstances @ self._directions + self._offsets) * (4 / BASIS_FUNCTIONS) ** 0.5
        return usual_gains[:, None] * np.column_stack([np.ones(len(bends)), circumstances / 2, bends])

    def learn(self, basis: Floats, gains: Floats, noises: Floats) -> None:
        rows = np.column_stack([basis, gains]) / noises[:, None]
        self.sums += rows[:, :-1].T @ rows
        self.weights = np.linalg.solve(self.sums[:, :-1] + RIDGE * np.eye(len(self.sums)), self.sums[:, -1])


class ExpectedReward(VecEnvWrapper):
    """Over environments under `DescribeGain`. The first rewards are left as they are."""

    def __init__(self, venv: VecEnv, scale: float) -> None:
        super().__init__(venv)
        self._scale = scale
        self._unlearned: list[tuple[Floats, Floats, Floats]] = []
        self.model: GainModel | None = None
        self.steps_learned = 0

    def state(self) -> dict[str, Any]:
        """For a checkpoint."""
        if self.model is None:
            return {}
        return {
            "steps": self.steps_learned,
            "sums": self.model.sums.tolist(),
            "weights": self.model.weights.tolist(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state:
            self.model, self.steps_learned = (
                GainModel(len(state["weights"]) - BASIS_FUNCTIONS - 1),
                state["steps"],
            )
            self.model.sums, self.model.weights = np.array(state["sums"]), np.array(state["weights"])

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        circumstances, usual_gains, gains, noises, factors = (
            np.array([info[name] for info in infos])
            for name in ("circumstances", "usual_gain", "gain", "usual_noise", "reward_per_gain")
        )
        self.model = self.model or GainModel(circumstances.shape[1])
        basis = self.model.basis(circumstances, usual_gains)
        if self.steps_learned >= LEAST_STEPS:
            rewards = (self._scale * factors * (basis @ self.model.weights)).astype(np.float32)
        self._unlearned.append((basis, gains, noises))
        if (steps := len(self._unlearned) * self.num_envs) >= STEPS_PER_FIT:
            self.model.learn(*map(np.concatenate, zip(*self._unlearned, strict=True)))
            self._unlearned, self.steps_learned = [], self.steps_learned + steps
        return observations, rewards, dones, infos
