"""The tuned defaults of training. This module stays light, for `alp-train --help`."""

from typing import Any

STEPS = 200_000
CHECKPOINT_STEPS = 50_000
EVALUATION_EPISODES = 10
LEAST_ENVS = 8
MOST_DEFAULT_ENVS = 64

ENVIRONMENT: dict[str, Any] = {"dataset": "synthetic", "market": "random", "warm_start": 0}

ROLLOUT_STEPS = 1024
"""PPO's steps between updates, over all environments together."""
LAST_LEARNING_RATE_SHARE = 0.05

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
HYPERPARAMETERS: dict[str, dict[str, Any]] = {"ppo": _PPO, "maskable-ppo": _PPO, "dqn": _DQN}
NETWORKS = ("shared", "mlp")
REWARD_SCALES = {"regret": 1.0, "area": 20.0, "gain": 20.0, "gain_per_cost": 10.0}
"""Each reward is brought to the order of 1, which the value networks can fit."""
