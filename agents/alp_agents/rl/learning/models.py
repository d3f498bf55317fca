"""From a recipe to an SB3 model and its environments."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecMonitor

from alp_agents.rl.learning import defaults
from alp_agents.rl.learning.environments import training_env
from alp_agents.rl.learning.evening import EvenBuffer, EvenMaskableBuffer, EvenRewards
from alp_agents.rl.learning.expected_gain import ExpectedReward
from alp_agents.rl.recipe import Recipe
from alp_agents.rl.shared import SharedMaskablePolicy, SharedPolicy, SharedQPolicy
from alp_gym.support.checks import number_between, one_of, parameters_of
from alp_gym.support.errors import InputError

ALGORITHMS: dict[str, tuple[Any, Any]] = {
    "ppo": (PPO, SharedPolicy),
    "maskable-ppo": (MaskablePPO, SharedMaskablePolicy),
    "dqn": (DQN, SharedQPolicy),
}
_SET_BY_TRAINING = ("policy", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model")


@contextmanager
def vector_env(recipe: Recipe, parallel: bool) -> Iterator[VecEnv]:
    keywords = recipe.keywords
    makers: list[Any] = [
        partial(training_env, recipe, keywords[index % len(keywords)]) for index in range(recipe.envs)
    ]
    if not parallel:
        yield _wrapped(DummyVecEnv(makers), recipe)
        return
    # Workers are forked from one server, so they import PyTorch once between them.
    multiprocessing.set_forkserver_preload([__name__])
    env = SubprocVecEnv(makers)
    try:
        yield _wrapped(env, recipe)
    except (EOFError, ConnectionError) as error:
        raise InputError("an environment's process ended; its error, if it had one, is above") from error
    finally:
        # `close` would wait for answers from workers that Ctrl-C or an error has already ended.
        for process in env.processes:
            process.terminate()
            process.join()


def _wrapped(env: VecEnv, recipe: Recipe) -> VecEnv:
    """The logs get the rewards as they were."""
    env = VecMonitor(env)
    if recipe.tuned.expected_gain:
        env = ExpectedReward(env, defaults.REWARD_SCALES[recipe.reward])
    return EvenRewards(env, recipe.layout) if recipe.tuned.even_units else env


def make_model(recipe: Recipe, env: VecEnv) -> Any:
    algorithm, shared_policy = ALGORITHMS[recipe.algorithm]
    allowed = [name for name in parameters_of(algorithm) if name not in _SET_BY_TRAINING]
    for name, value in recipe.hyperparameters.items():
        one_of(name, f"hyperparameter of {recipe.algorithm}", allowed)
        if isinstance(value, str):
            raise InputError(f"{name} must be a number or another Python value, not the text {value!r}")

    keywords = dict(recipe.tuned.hyperparameters)
    if algorithm is DQN:
        # SB3 counts `train_freq` in steps of all the environments at once.
        keywords["gradient_steps"] = max(recipe.envs // defaults.LEAST_ENVS, 1)
    else:
        keywords["n_steps"] = recipe.tuned.rollout_steps // recipe.envs
    if recipe.tuned.even_units:
        keywords["rollout_buffer_class"] = EvenBuffer if algorithm is PPO else EvenMaskableBuffer
        keywords["rollout_buffer_kwargs"] = {"layout": recipe.layout}
    keywords |= recipe.hyperparameters
    rate = number_between(keywords["learning_rate"], "learning_rate", 0, 1)
    keywords["learning_rate"] = LinearSchedule(rate, rate * defaults.LAST_LEARNING_RATE_SHARE, 1.0)
    policy = shared_policy if recipe.network == "shared" else "MlpPolicy"
    try:
        return algorithm(policy, env, seed=recipe.seed % 2**32, device="cpu", **keywords)
    except (AssertionError, TypeError, ValueError) as error:
        if not recipe.hyperparameters:
            raise
        raise InputError(f"{recipe.algorithm} refuses {dict(recipe.hyperparameters)}: {error}") from error
