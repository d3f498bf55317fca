"""Taking the noise out of the environment's own rewards.

One purchase's gain in AUC is mostly luck. Each reward is that gain times a known factor, so training can use
the gain's expectation, given the true state and the action, in its place. The expectation is a least-squares
fit to the gains of this very run, and assumes nothing about what makes labels good.
"""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from alp_gym.items import Floats
from alp_gym.support.seeding import stream

BASIS_FUNCTIONS = 200
RIDGE = 0.02
STEPS_PER_FIT = 512
LEAST_STEPS = 2048


class GainModel:
    """Ridge regression on fixed random functions of the circumstances. It keeps sums, and no samples."""

    def __init__(self, n_circumstances: int, n_usual_gains: int) -> None:
        # Several usual gains already tell most of a gain, so each needs only a plain function.
        rng, bends = stream(0, "gain model"), BASIS_FUNCTIONS // n_usual_gains**2
        self.shape = n_circumstances, n_usual_gains
        self._directions = rng.normal(0, 0.3, (n_circumstances, bends))
        self._offsets = rng.normal(0, 1, bends)
        size = (n_circumstances + bends + 1) * n_usual_gains
        self.sums = np.zeros((size, size + 1))
        self.weights: Any = np.zeros(size)

    def basis(self, circumstances: Floats, usual_gains: Floats) -> Floats:
        bends = np.tanh(circumstances @ self._directions + self._offsets) * (4 / len(self._offsets)) ** 0.5
        functions = np.column_stack([np.ones(len(bends)), circumstances / 2, bends])
        return np.hstack([usual[:, None] * functions for usual in usual_gains.T])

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
            "shape": list(self.model.shape),
            "steps": self.steps_learned,
            "sums": self.model.sums.tolist(),
            "weights": self.model.weights.tolist(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state:
            self.model, self.steps_learned = GainModel(*state["shape"]), state["steps"]
            self.model.sums, self.model.weights = np.array(state["sums"]), np.array(state["weights"])

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        circumstances, usual_gains, gains, noises, factors = (
            np.array([info[name] for info in infos])
            for name in ("circumstances", "usual_gains", "gain", "usual_noise", "reward_per_gain")
        )
        self.model = self.model or GainModel(circumstances.shape[1], usual_gains.shape[1])
        basis = self.model.basis(circumstances, usual_gains)
        if self.steps_learned >= LEAST_STEPS:
            rewards = (self._scale * factors * (basis @ self.model.weights)).astype(np.float32)
        self._unlearned.append((basis, gains, noises))
        if (steps := len(self._unlearned) * self.num_envs) >= STEPS_PER_FIT:
            self.model.learn(*map(np.concatenate, zip(*self._unlearned, strict=True)))
            self._unlearned, self.steps_learned = [], self.steps_learned + steps
        return observations, rewards, dones, infos
