"""Train SB3's PPO, untuned, on the default environment, and draw its learning curve for three seeds."""

import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from scipy.stats import ttest_rel
from stable_baselines3 import PPO

from alp_agents.base import Agent
from alp_agents.episode import play
from alp_agents.payment.uniform import Uniform
from alp_agents.rl.wrapper import SB3Agent
from alp_gym import ENV_ID
from alp_gym.support.seeding import FIRST_TEST_SEED

SEEDS = (0, 1, 2)
STEPS = 50_000
TEST_EPISODES = 60
WINDOW = 100
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "learning-curve.png"


def train(seed: int) -> tuple[PPO, pd.Series]:
    """The model, and the final AUC of each training episode by the step at which it ended."""
    model = PPO("MlpPolicy", gymnasium.make(ENV_ID), seed=seed)
    final_aucs = {}

    def record(variables: dict[str, Any], _: Any) -> bool:
        if variables["dones"][0]:
            final_aucs[model.num_timesteps] = variables["infos"][0]["auc"]
        return True

    return model.learn(STEPS, record), pd.Series(final_aucs)


def test_aucs(agent: Agent) -> np.ndarray:
    env = gymnasium.make(ENV_ID)
    return np.array([play(env, agent, FIRST_TEST_SEED + index).auc[-1] for index in range(TEST_EPISODES)])


def draw(curves: dict[int, pd.Series], uniform: float) -> Figure:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for seed, curve in curves.items():
        axes.plot(curve.rolling(WINDOW, min_periods=WINDOW // 2).mean(), label=f"PPO, seed {seed}")
    axes.axhline(uniform, color="grey", linestyle="--", label=f"uniform, {TEST_EPISODES} test episodes")
    axes.set(xlabel="Training steps", ylabel=f"Final AUC, mean of the last {WINDOW} episodes", xlim=0)
    axes.set_title(f"Untuned PPO on {ENV_ID} (Spam, random markets)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def main() -> None:
    torch.set_num_threads(1)
    uniform, curves = test_aucs(Uniform()), {}
    print(f"uniform: final AUC {uniform.mean():.4f}", flush=True)
    for seed in SEEDS:
        started = time.process_time()
        model, curves[seed] = train(seed)
        seconds = time.process_time() - started
        aucs = test_aucs(SB3Agent(model))
        low, high = ttest_rel(aucs, uniform).confidence_interval()
        print(
            f"seed {seed}: {seconds:.0f} s of CPU, final AUC {aucs.mean():.4f}, "
            f"{aucs.mean() - uniform.mean():+.4f} over uniform (95%: {low:+.4f} to {high:+.4f})",
            flush=True,
        )
    draw(curves, uniform.mean()).savefig(PICTURE, dpi=130)


if __name__ == "__main__":
    main()
