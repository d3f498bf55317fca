"""Steps per second, as training sees them. Each section's docstring is its printed title."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from alp_bench.speed.timing import Workload, cpu_seconds, seconds
from alp_gym import ENV_ID
from alp_gym.support.commands import import_extra

STEPS = 2000
ENVIRONMENTS, VECTOR_STEPS = 16, 250
SETTINGS: list[dict[str, Any]] = [
    {},
    {"learner_options": {"trees": 25}, "max_holdout": 512},
    {"learner_options": {"trees": 8}, "max_holdout": 512},
    {"learner_options": {"trees": 8, "min_rows": 10}, "max_holdout": 512},
]


def vector(workload: Workload) -> Iterator[str]:
    """make_vec with 16 environments and random actions"""
    for name in workload.paper:
        sync, parallel = (_steps_per_second(mode, dataset=name) for mode in ("sync", "async"))
        yield f"{name:18}sync {sync:5.0f} steps/s   async {parallel:5.0f} = {parallel / sync:.2f} ×"


def settings(workload: Workload) -> Iterator[str]:
    """Settings that trade fidelity for speed, on Spam and one core"""
    for keywords in SETTINGS:
        env = gymnasium.make(ENV_ID, **keywords)
        env.reset(seed=0)

        def run(env: gymnasium.Env[Any, Any] = env) -> None:
            for action in np.random.default_rng(0).integers(3, size=STEPS).tolist():
                if env.step(action)[2]:
                    env.reset()

        yield f"{STEPS / cpu_seconds(run, 3):6.0f} steps/s   {keywords or 'defaults'}"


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


def _steps_per_second(mode: str, **keywords: Any) -> float:
    envs = gymnasium.make_vec(ENV_ID, ENVIRONMENTS, vectorization_mode=mode, **keywords)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(3, size=(VECTOR_STEPS, ENVIRONMENTS))
    envs.step(actions[0])
    took = seconds(lambda: [envs.step(action) for action in actions])
    envs.close()
    return actions.size / took
