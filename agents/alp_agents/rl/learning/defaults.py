"""The tuned defaults of training. This module stays light, for `alp-train --help`."""

from dataclasses import dataclass, replace
from typing import Any

STEPS = 200_000
CHECKPOINT_STEPS = 50_000
EVALUATION_EPISODES = 10
LEAST_ENVS = 8
MOST_DEFAULT_ENVS = 64

ALGORITHMS = ("ppo", "maskable-ppo", "dqn")
NETWORKS = ("shared", "mlp")
MARKET, SOURCES = "LabelMarket-v0", "LabelSources-v0"
KEYWORDS: dict[str, dict[str, Any]] = {
    MARKET: {"dataset": "synthetic", "market": "random"},
    SOURCES: {"dataset": "synthetic"},
}
DEFAULT_REWARDS = {MARKET: "regret", SOURCES: "gain_per_cost"}
REWARD_SCALES = {"regret": 1.0, "area": 20.0, "gain": 20.0, "gain_per_cost": 10.0}
"""Each reward is brought to the order of 1, which the value networks can fit."""

NOISE_EXPONENT = 5
"""How badly the regret takes noise to hurt. It suits the default forest and random errors."""

LAST_LEARNING_RATE_SHARE = 0.05


@dataclass(frozen=True)
class Tuning:
    """A checkpoint holds its run's, so that the run goes on as it began when these defaults change."""

    hyperparameters: dict[str, Any]
    warm_start: int = 0
    mean_episode_steps: int = 150
    rollout_steps: int = 1024
    """PPO's steps between updates, over all environments together."""
    expected_gain: bool = False
    even_units: bool = False


_PPO = {
    "learning_rate": 2e-3,
    "batch_size": 256,
    "n_epochs": 10,
    "gamma": 0.97,
    "gae_lambda": 0.6,
    "ent_coef": 0.01,
    "max_grad_norm": 2.0,
}
_DQN = {
    "learning_rate": 1e-3,
    "batch_size": 256,
    "buffer_size": 500_000,
    "learning_starts": 2_000,
    "gamma": 0.97,
    "n_steps": 3,
    "train_freq": 2,
    "target_update_interval": 1_000,
    "exploration_initial_eps": 0.5,
    "exploration_fraction": 0.3,
    "exploration_final_eps": 0.05,
}
_GAIN_PPO = _PPO | {"gamma": 0.95, "ent_coef": 0.02}


def tuning(environment: str, algorithm: str, reward: str) -> Tuning:
    if reward == "regret":
        return Tuning(_DQN if algorithm == "dqn" else _PPO)
    tuned = Tuning(
        _DQN if algorithm == "dqn" else _GAIN_PPO,
        mean_episode_steps=40,
        rollout_steps=512,
        expected_gain=True,
        even_units=algorithm != "dqn",
    )
    if environment == SOURCES:
        # Every step costs the same, so its own gain tells the best buy, and later ones add mostly noise.
        return replace(tuned, hyperparameters=tuned.hyperparameters | {"gamma": 0.1})
    if reward == "gain_per_cost":
        # With few labels, this reward is highest for the cheapest ones, however bad they are. With a long
        # view, it even pays for keeping the model poor, so that cheap labels have more to gain.
        short_view = tuned.hyperparameters | {"gamma": 0.75}
        return replace(tuned, hyperparameters=short_view, warm_start=3, mean_episode_steps=80)
    return tuned
