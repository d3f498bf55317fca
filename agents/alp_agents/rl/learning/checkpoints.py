"""A training run's state on disk, as tensors and plain values alone."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.vec_env import unwrap_vec_wrapper

from alp_agents.rl.learning import defaults
from alp_agents.rl.learning.expected_gain import ExpectedReward
from alp_agents.rl.playing.sb3_files import read_tensors
from alp_agents.rl.recipe import Recipe
from alp_gym.support.atomic import replacing
from alp_gym.support.errors import InputError

FORMAT_VERSION = 2
_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


def save_checkpoint(
    path: Path, model: Any, recipe: dict[str, Any], evaluations: list[dict[str, Any]]
) -> None:
    checkpoint = {
        "format_version": FORMAT_VERSION,
        "recipe": recipe,
        "steps": model.num_timesteps,
        "evaluations": evaluations,
        "parameters": model.get_parameters(),
    }
    if (replay := getattr(model, "replay_buffer", None)) is not None:
        arrays = {name: torch.from_numpy(getattr(replay, name)[: replay.size()]) for name in _REPLAY_ARRAYS}
        checkpoint["replay"] = {"position": replay.pos, "full": replay.full, **arrays}
    if expected := unwrap_vec_wrapper(model.env, ExpectedReward):
        checkpoint["gain_model"] = expected.state()
    with replacing(path) as file:
        torch.save(checkpoint, file)


def read_checkpoint(path: Path, recipe: Recipe) -> tuple[dict[str, Any], Recipe]:
    """The checkpoint, and the recipe with the defaults that its run began with. Refuses another recipe's."""
    advice = "Choose another --out, or start again with --overwrite"
    try:
        checkpoint = read_tensors(path.read_bytes())
    except InputError as error:
        raise InputError(f"cannot continue from {path}: {error}. {advice}") from error
    if checkpoint["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer alp-gym. {advice}")
    stored = checkpoint["recipe"]
    if checkpoint["format_version"] == 1:
        # Every reward was trained as the regret still is.
        tuning = defaults.tuning(defaults.MARKET, stored["algorithm"], "regret")
        stored |= {
            "env_id": defaults.MARKET,
            "evidence": False,
            "noise_exponent": 5,
            "tuning": asdict(tuning),
        }
    recipe = replace(recipe, tuning=recipe.tuning or defaults.Tuning(**stored["tuning"]))
    for name, value in recipe.summary().items():
        if stored.get(name) != value:
            raise InputError(
                f"{path.parent} holds a run with {name} {stored.get(name)}, not {value}. {advice}"
            )
    return checkpoint, recipe


def restore(model: Any, checkpoint: dict[str, Any]) -> None:
    model.set_parameters(checkpoint["parameters"])
    model.num_timesteps = checkpoint["steps"]
    if expected := unwrap_vec_wrapper(model.env, ExpectedReward):
        expected.restore(checkpoint["gain_model"])
    if stored := checkpoint.get("replay"):
        replay = model.replay_buffer
        for name in _REPLAY_ARRAYS:
            getattr(replay, name)[: len(stored[name])] = stored[name].numpy()
        replay.pos, replay.full = stored["position"], stored["full"]
        # The episodes in progress are lost, so no return of several steps may run on into the next.
        last = replay.pos - 1
        replay.timeouts[last] += 1 - replay.dones[last]
        replay.dones[last] = 1
