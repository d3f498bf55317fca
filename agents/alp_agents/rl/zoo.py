"""Hyperparameters for rl-zoo3's PPO: pass `--gym-packages alp_gym --conf-file alp_agents.rl.zoo`.

The warm start stays at its default, which is what `load_policy` assumes of the zoo's zip files.
"""

from alp_agents.rl.learning import defaults
from alp_gym import ENV_ID

_TUNED = defaults.tuning(ENV_ID, "ppo", "regret")
_PPO = _TUNED.hyperparameters

hyperparams = {
    ENV_ID: {
        **_PPO,
        "learning_rate": f"lin_{_PPO['learning_rate']}",
        "n_timesteps": defaults.STEPS,
        "n_envs": defaults.LEAST_ENVS,
        "n_steps": _TUNED.rollout_steps // defaults.LEAST_ENVS,
        "policy": "alp_agents.rl.shared.SharedPolicy",
        "env_kwargs": {"dataset": "synthetic"},
        "env_wrapper": ["alp_agents.rl.regret.RegretReward"],
    }
}
