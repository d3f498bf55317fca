"""Steps per second, as training sees them. Each section's docstring is its printed title."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from alp_bench.speed.timing import Workload, seconds
from alp_gym import ENV_ID
from alp_gym.support.commands import import_extra

STEPS = 2000
SETTINGS: list[dict[str, Any]] = [
    {},
    {"learner_options": {"trees": 25}, "max_holdout": 512},
    {"learner_options": {"trees": 8}, "max_holdout": 512},
    {"learner_options": {"trees": 8, "min_rows": 10}, "max_holdout": 512},
]


def vector(workload: Workload) -> Iterator[str]:
    """make_vec, with random actions"""
    for name in workload.bundled:
        sync, one, two = (
            _steps_per_second(workers, mode, dataset=name)
            for workers, mode in ((1, "sync"), (1, "async"), (2, "async"))
        )
        yield (
            f"{name:18}in process {sync:5.0f} steps/s   one worker {one:5.0f}   "
            f"two workers {two:5.0f} = {two / one:.2f} × one"
        )


def settings(workload: Workload) -> Iterator[str]:
    """Settings that trade fidelity for speed, on Spam and one core"""
    for keywords in SETTINGS:
        env = gymnasium.make(ENV_ID, **keywords)
        env.reset(seed=0)

        def run(env: gymnasium.Env[Any, Any] = env) -> None:
            for action in np.random.default_rng(0).integers(3, size=STEPS).tolist():
                if env.step(action)[2]:
                    env.reset()

        yield f"{STEPS / seconds(run, 3):6.0f} steps/s   {keywords or 'defaults'}"


def ppo(workload: Workload) -> Iterator[str]:
    """alp-train ppo on all cores, from the difference between a short and a longer run"""
    import_extra("stable_baselines3", "rl")

    def train(steps: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", "from alp_agents.rl.cli import main; main()", "ppo"]
            command += ["--steps", str(steps), "--out", str(Path(folder, "policy"))]
            return seconds(lambda: subprocess.run(command, check=True, capture_output=True))

    short, longer = 2**12, 2**12 + 2**15
    yield f"{(longer - short) / (train(longer) - train(short)):6.0f} steps/s"


def _steps_per_second(workers: int, mode: str, **keywords: Any) -> float:
    envs = gymnasium.make_vec(ENV_ID, workers, vectorization_mode=mode, **keywords)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(3, size=(STEPS, workers))
    envs.step(actions[0])
    took = seconds(lambda: [envs.step(action) for action in actions])
    envs.close()
    return actions.size / took
