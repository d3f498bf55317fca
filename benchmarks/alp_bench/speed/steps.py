"""Steps and decisions against the peers. Each section's docstring is its printed title."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from alp_agents import make_agent
from alp_bench.speed.peers import Split, ranger_seconds, scikit_learn_seconds
from alp_bench.speed.timing import Workload, cpu_seconds, evenly, line, seconds, step_seconds
from alp_gym import ENV_ID
from alp_gym.items import Rows, Task

DECISION_BATCHES = 70
DECISION_FITS = 992


def episodes(workload: Workload) -> Iterator[str]:
    """A step of a uniform episode, with reset, observation and agent, against a bare refit"""
    for name, task in workload.tasks.items():
        ours, split, sizes = _episode(task, "uniform", 5, workload.peer_fits)
        peers = {"scikit-learn": scikit_learn_seconds(split, sizes), "ranger": ranger_seconds(split, sizes)}
        yield line(name, ours, peers)


def min_pay(workload: Workload) -> Iterator[str]:
    """A step of a min-pay episode"""
    for name, task in workload.tasks.items():
        ours, split, sizes = _episode(task, "min-pay", 1, max(1, workload.peer_fits // 3))
        peers = {"scikit-learn": scikit_learn_seconds(split, sizes)}
        yield f"{line(name, ours, peers)}   up to {len(split.train):,} labels"


def decision(workload: Workload) -> Iterator[str]:
    """One decision at 700 labels: alp-mtr against the same 992 fits, then the quick agents"""
    for name in workload.paper:
        yield from _decisions(name, workload.peer_fits)


def reset(workload: Workload) -> Iterator[str]:
    """A reset, with its warm start, against the mean step of a uniform episode"""
    for name, task in workload.tasks.items():
        env = gymnasium.make(ENV_ID, dataset=task)
        step, _ = step_seconds(env, "uniform", 3)
        took = cpu_seconds(env.reset, 21)
        yield f"{name:18}{1000 * took:8.2f} ms   {took / step:.1f} steps"


def _decisions(name: str, peer_fits: int) -> Iterator[str]:
    env: Any = gymnasium.make(ENV_ID, dataset=name, market="concave", warm_start=0).unwrapped
    env.reset(seed=0)
    for batch in range(DECISION_BATCHES):
        env.step(batch % 3)

    def decide(agent: str, **options: Any) -> float:
        return seconds(lambda: make_agent(agent, **options).choose(env.requester), 3)

    values, labels = env.requester.items.dense(env.requester.rows), env.requester.labels
    fold = len(labels) // 8
    split = Split(values[fold:], labels[fold:], values[:fold], labels[:fold])
    peer = DECISION_FITS * scikit_learn_seconds(split, np.full(peer_fits, len(labels) - fold - 10))
    one, two = decide("alp-mtr"), decide("alp-mtr", threads=2)
    yield f"{line(name, one, {'scikit-learn': peer})}   two threads {one / two:.2f} × one"
    yield " " * 18 + "   ".join(
        f"{agent} {1000 * decide(agent):.2f} ms" for agent in ("alp-mtr-fast", "alp-bayes")
    )


def _episode(task: Task, agent: str, repeats: int, peer_fits: int) -> tuple[float, Split, Rows]:
    """Our time per step; and that episode's labels, with evenly spread sizes, for the peers."""
    env: Any = gymnasium.make(ENV_ID, dataset=task, market="concave")
    step, sizes = step_seconds(env, agent, repeats)
    requester, holdout = env.unwrapped.requester, env.unwrapped.simulation.holdout.rows
    train = requester.items.dense(requester.rows)
    split = Split(train, requester.labels, task.items.dense(holdout), task.labels[holdout])
    return step, split, evenly(sizes, peer_fits)
