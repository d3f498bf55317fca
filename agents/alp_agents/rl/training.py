"""The training run: learning, checkpoints, evaluation and logs."""

import os
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from threadpoolctl import threadpool_limits

from alp_agents.payment.uniform import Uniform
from alp_agents.rl.learning import defaults
from alp_agents.rl.learning.checkpoints import read_checkpoint, restore, save_checkpoint
from alp_agents.rl.learning.evaluation import FIRST_EVALUATION_SEED, MAX_EPISODES, evaluate
from alp_agents.rl.learning.models import make_model, vector_env
from alp_agents.rl.playing.conditions import Conditions
from alp_agents.rl.policy import Policy, network_of
from alp_agents.rl.recipe import Recipe
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import stream

CHECKPOINT = "checkpoint.pt"
LOGS = "tensorboard"


def run_folder(out: Path) -> Path:
    """Not beside the policy, where a pattern such as `runs/ppo-*` would match it too."""
    return out.parent / "training" / out.name


def train(
    recipe: Recipe,
    out: str | os.PathLike[str],
    steps: int = defaults.STEPS,
    *,
    checkpoint_steps: int = defaults.CHECKPOINT_STEPS,
    evaluation_episodes: int = defaults.EVALUATION_EPISODES,
    parallel: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> Policy:
    """Train to `steps` in all, continuing from the checkpoint of the same recipe and `out` if there is one.

    `parallel` gives each environment a process, and changes nothing that is learned.
    """
    whole_number(steps, "steps", 1)
    whole_number(checkpoint_steps, "checkpoint_steps", 1)
    whole_number(evaluation_episodes, "evaluation_episodes", 0, MAX_EPISODES)
    checkpoint, recipe = _earlier_run(recipe, Path(out), overwrite)
    run = _Run(recipe, Path(out), evaluation_episodes, checkpoint["evaluations"] if checkpoint else [])
    # The networks are too small to gain from threads, which would only fight the environments for cores.
    with vector_env(recipe, parallel) as env, threadpool_limits(1):
        model = make_model(recipe, env)
        if checkpoint is None:
            run.clear()
        else:
            restore(model, checkpoint)
        start = model.num_timesteps
        env.seed(int(stream(recipe.seed, "training", start).integers(FIRST_EVALUATION_SEED - recipe.envs)))
        model.set_logger(configure(str(run.folder / LOGS), ["tensorboard"]))

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with closing(model.logger), Progress(*columns, console=Console(quiet=quiet)) as progress:
            say = progress.console.out
            if start:
                say(f"Continuing from step {start:,}")
            bar = progress.add_task(f"Training {recipe.algorithm}", total=steps, completed=start)
            if start < steps:
                callback = _Watcher(
                    checkpoint_steps,
                    on_step=lambda: progress.update(bar, completed=min(model.num_timesteps, steps)),
                    on_checkpoint=lambda: run.save(model, say),
                )
                model.learn(steps - start, callback, reset_num_timesteps=False)
                run.save(model, say)
        policy = run.policy(model)
    policy.save(run.out)
    return policy


def _earlier_run(recipe: Recipe, out: Path, overwrite: bool) -> tuple[dict[str, Any] | None, Recipe]:
    if out.is_dir():
        raise InputError(f"{out} is a folder; name the policy's file, such as {out / 'policy.npz'}")
    if not overwrite and (run_folder(out) / CHECKPOINT).exists():
        return read_checkpoint(run_folder(out) / CHECKPOINT, recipe)
    if not overwrite and out.exists():
        raise InputError(f"{out} exists. Choose another --out, or add --overwrite")
    return None, recipe


class _Run:
    """What a run keeps on disk."""

    def __init__(self, recipe: Recipe, out: Path, episodes: int, evaluations: list[dict[str, Any]]) -> None:
        self.out, self.folder = out, run_folder(out)
        self._envs = recipe.make_envs()
        self._recipe = recipe.summary()
        scenario, fusion = self._envs[0].get_wrapper_attr("scenario"), recipe.keywords[0].get("fusion")
        self._conditions = Conditions.of_scenario(recipe.layout, scenario, fusion)
        self._episodes, self._evaluations = episodes, evaluations
        self._uniform: dict[str, float] | None = None

    def clear(self) -> None:
        for path in (self.folder / CHECKPOINT, *self.folder.glob("step-*.npz")):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.folder / LOGS, ignore_errors=True)

    def policy(self, model: Any) -> Policy:
        training = {"recipe": self._recipe, "steps": model.num_timesteps, "evaluations": self._evaluations}
        return Policy(network_of(model), self._conditions, training=training)

    def save(self, model: Any, say: Callable[[str], None]) -> None:
        steps = model.num_timesteps
        if self._episodes:
            scores = evaluate(self.policy(model), self._envs, self._episodes)
            self._uniform = self._uniform or evaluate(Uniform(), self._envs, self._episodes)
            self._evaluations.append({"steps": steps, "episodes": self._episodes, **scores})
            for name, score in scores.items():
                model.logger.record(f"evaluation/{name}", score)
            say(
                f"Step {steps:,}: area {scores['area']:.4f} (uniform {self._uniform['area']:.4f}), "
                f"final AUC {scores['final_auc']:.4f} (uniform {self._uniform['final_auc']:.4f})"
            )
        model.logger.dump(steps)
        self.policy(model).save(self.folder / f"step-{steps}.npz")
        save_checkpoint(self.folder / CHECKPOINT, model, self._recipe, self._evaluations)


class _Watcher(BaseCallback):
    """Checkpoints fall between rollouts, when the model has learned from every step that it took."""

    def __init__(self, interval: int, on_step: Callable[[], None], on_checkpoint: Callable[[], None]) -> None:
        super().__init__()
        self._interval, self._report, self._checkpoint = interval, on_step, on_checkpoint

    def _on_training_start(self) -> None:
        self._passed = self.model.num_timesteps // self._interval

    def _on_rollout_start(self) -> None:
        if (passed := self.model.num_timesteps // self._interval) > self._passed:
            self._passed = passed
            self._checkpoint()

    def _on_step(self) -> bool:
        self._report()
        return True
