"""The hidden circumstances of each step's gain in AUC, from which training fits its expectation."""

import math
from typing import Any, NamedTuple, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from alp_gym.items import Floats
from alp_gym.observation import Observation
from alp_gym.world.simulation import Simulation

ERROR_MEMORY = 0.7
"""The holdout's error is smoothed over steps, since the last step's luck would bring its noise back."""
LEAST_ERROR = 0.005


class DescribeGain(gymnasium.Wrapper[Observation, Any, Observation, Any], RecordConstructorArgs):
    """Adds to `info` each step's gain, what a gain of 1 would have earned, and the gain's circumstances.

    Each circumstance is about 0, give or take 1. The gain is taken to be a sum of `usual_gains`, each times
    an unknown function of them.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._error = 1 - info["auc"]
        return observation, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        base: Any = self.unwrapped
        simulation, requester = base.simulation, base.requester
        auc, answers, error = simulation.auc, len(requester.ledger), self._error + LEAST_ERROR
        view = _Payment(simulation, int(action)) if requester.terms.whole_batches else _Lessons(simulation)
        observation, reward, terminated, truncated, info = self.env.step(action)

        bought = len(requester.ledger) - answers
        share = bought / max(len(requester.ledger), 1)
        circumstances, changes = view.after(share)
        self._error += (1 - ERROR_MEMORY) * (1 - info["auc"] - self._error)
        info |= {
            "gain": info["auc"] - auc,
            "reward_per_gain": base.reward_for(1.0, info["cost"]) if bought else 0.0,
            "circumstances": np.append(
                circumstances, [math.log(error) / 1.5 + 1.5, math.log(share + 1e-3) / 1.5 + 2]
            ),
            "usual_gains": error * changes,
            "usual_noise": (error + 0.01) ** 0.75 * (share + 1e-3) ** 0.5,
        }
        return observation, reward, terminated, truncated, info


class _Payment:
    """A batch of the next items is told by its level's true quality, beside that of the labels so far."""

    def __init__(self, simulation: Simulation, level: int) -> None:
        requester, n_classes = simulation.requester, simulation.requester.n_classes
        labels, truth = requester.labels, simulation.crowd.truth[requester.rows]
        right, true, said = (
            np.bincount(each, minlength=n_classes) for each in (truth[labels == truth], truth, labels)
        )
        recall, precision = _purities(right, true, said)
        accuracy = (right.sum() + 1.5) / (len(labels) + 2)
        quality = simulation.crowd.quality(requester.share_spent)[level]
        qualities = 6 * (np.array([quality, accuracy, recall, precision]) - 0.8)
        self._circumstances = np.array([*qualities, 8 * (quality - accuracy), *_sizes(true)])

    def after(self, share_bought: float) -> tuple[Floats, Floats]:
        return self._circumstances, np.array([share_bought])


class _Taught(NamedTuple):
    """The first three are weights by class."""

    right: Floats
    true: Floats
    said: Floats
    useful: float
    """Right less wrong, where the model missed."""


class _Lessons:
    """A purchase of chosen items is told by how it changes what the model is taught.

    So asking again gains nothing unless labels change. A fit to the action alone cannot learn that from the
    noise of a run, and a policy finds its mistakes.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._requester, self._truth = simulation.requester, simulation.crowd.truth
        self._misses = 1 - self._requester.pool_probabilities()[np.arange(len(self._truth)), self._truth]
        self._before = self._taught()

    def after(self, share_bought: float) -> tuple[Floats, Floats]:
        before, now = self._before, self._taught()
        purities, now_purities = (_purities(each.right, each.true, each.said) for each in (before, now))
        changes = [
            np.mean(np.log((now.right + 2) / (before.right + 2))),
            *(5 * (now_purities - purities)),
            np.arcsinh((now.useful - before.useful) / (before.true.sum() * self._misses.mean() + 2)),
        ]
        circumstances = [*(6 * (np.append(purities, now_purities) - 0.8)), *_sizes(before.true)]
        return np.array(circumstances), np.array(changes)

    def _taught(self) -> _Taught:
        fused, rows, n_classes = self._requester.fused(), self._requester.rows, self._requester.n_classes
        weights = np.ones(len(rows)) if fused.weights is None else fused.weights
        lessons = np.eye(n_classes)[fused.labels] if fused.soft_labels is None else fused.soft_labels
        truth = self._truth[rows]
        right = weights * lessons[np.arange(len(rows)), truth]
        right_by_class, true = (np.bincount(truth, each, n_classes) for each in (right, weights))
        useful = float((2 * right - weights) @ self._misses[rows])
        return _Taught(right_by_class, true, weights @ lessons, useful)


def _purities(right: Any, true: Any, said: Any) -> Floats:
    """The mean recall and the mean precision."""
    return np.asarray(np.mean((right + 1.5) / (np.array([true, said]) + 2), axis=1))


def _sizes(counts: Any) -> tuple[float, float]:
    """How rare the rarest class is, and how many labels there are."""
    rarest = len(counts) * (counts.min() + 2) / (counts.sum() + 2 * len(counts))
    return 3 * rarest - 1.5, math.log(counts.sum() + 10) - 5
