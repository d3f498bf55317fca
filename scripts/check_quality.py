"""Set the estimates of label quality, and alp-bayes's use of them, against the truth.

python scripts/check_quality.py
"""

from typing import Any

import gymnasium
import numpy as np

import alp_bench
from alp_gym import ENV_ID
from alp_gym.datasets import PAPER_TASKS
from alp_gym.support.seeding import FIRST_TEST_SEED

GOOD = 0.95
CHEAP_WORKERS = [
    ("constant", 0.5),
    ("one-sided", 0.4),
    ("random", 0.2),
    ("favour-negative", 0.75),
    ("features", 0.85),
]


def make(dataset: str, **keywords: Any) -> Any:
    return gymnasium.make(ENV_ID, dataset=dataset, warm_start=0, **keywords)


def belief_after_even_buying(env: Any, seed: int, rounds: int, market: Any = None) -> Any:
    env.reset(seed=seed, options=market and {"market": market})
    for level in [0, 1, 2] * rounds:
        env.unwrapped.simulation.buy_batch(level)
    return env.unwrapped.requester.quality()


def accuracy(dataset: str, rounds: int) -> str:
    env, errors, covered = make(dataset), [], []
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + 100):
        truth = np.random.default_rng(seed).uniform(0.5, 0.98, 3)
        belief = belief_after_even_buying(env, seed, rounds, [{"from": 0, "quality": truth}])
        low, high = belief.interval(0.9)
        errors.append(np.abs(belief.mean - truth))
        covered.append((low <= truth) & (truth <= high))
    return f"{np.mean(errors):.3f}, {np.mean(covered):.0%}"


def biased_workers(dataset: str, kind: str, quality: float) -> str:
    board = alp_bench.run(
        "alp-bayes,mid-pay",
        datasets=dataset,
        markets=[{"from": 0, "quality": [quality, GOOD, GOOD]}],
        errors=[kind, "random", "random"],
        baseline="mid-pay",
        workers=1,
        quiet=True,
    ).set_index("agent")
    return " | ".join(f"{board.loc[name, 'final_auc']:.3f}" for name in ("alp-bayes", "mid-pay"))


if __name__ == "__main__":
    for name in PAPER_TASKS:
        print(f"| {name} | {' | '.join(accuracy(name, rounds) for rounds in (3, 10, 30))} |", flush=True)
    for name in PAPER_TASKS:
        for kind, quality in CHEAP_WORKERS:
            print(f"| {name} | {kind}, {quality} | {biased_workers(name, kind, quality)} |", flush=True)
