"""What the sections share."""

import os
import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from threadpoolctl import threadpool_limits

from alp_agents import make_agent
from alp_agents.episode import play
from alp_gym.datasets import BUNDLED, PAPER_TASKS, load_task
from alp_gym.items import Rows, Task


@dataclass(frozen=True)
class Workload:
    tasks: dict[str, Task]
    peer_fits: int

    @classmethod
    def load(cls, datasets: list[str], tables: list[Path], peer_fits: int) -> Workload:
        tasks = {name: load_task(name) for name in datasets if name}
        return cls(tasks | {path.name: _table_task(path) for path in tables}, peer_fits)

    @property
    def bundled(self) -> list[str]:
        return [name for name in self.tasks if name in BUNDLED]

    @property
    def paper(self) -> list[str]:
        return [name for name in self.tasks if name in PAPER_TASKS]


def _table_task(path: Path) -> Task:
    from alp_gym.tables import read_table

    frame = read_table(path)
    target = frame.columns[-1]
    return load_task(frame, target=target, positive=frame[target].value_counts().index[-1])


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median time."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return statistics.median(times)


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """For work on one thread, whose time then depends little on what else the machine is doing."""
    with threadpool_limits(1):
        return seconds(work, repeats, time.process_time)


def step_seconds(env: gymnasium.Env[Any, Any], name: str, repeats: int) -> tuple[float, Rows]:
    """The mean step of an agent's episode, and the number of labels at each step."""
    agent = make_agent(name)
    sizes = play(env, agent, 0).n_labels
    return cpu_seconds(lambda: play(env, agent, 0), repeats) / len(sizes), sizes


def evenly(sizes: Rows, count: int) -> Rows:
    return sizes[((np.arange(count) + 0.5) * len(sizes) / count).astype(int)]


def line(name: str, ours: float, peers: dict[str, Any]) -> str:
    compared = (
        f"{peer} not installed" if took is None else f"{peer} {1000 * took:6.0f} ms = {took / ours:5.1f} ×"
        for peer, took in peers.items()
    )
    return f"{name:18}{1000 * ours:8.2f} ms   {'   '.join(compared)}"


def describe_machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "scikit-learn", "gymnasium"))
    return f"{os.cpu_count()} cores ({get_host_cpu_name()}), Python {platform.python_version()}, {packages}"
