"""What the sections share."""

from __future__ import annotations

import os
import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from alp_gym.datasets import BUNDLED, load_task
from alp_gym.items import Task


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


def _table_task(path: Path) -> Task:
    from alp_gym.tables import read_table

    frame = read_table(path)
    target = frame.columns[-1]
    return load_task(frame, target=target, positive=frame[target].value_counts().index[-1])


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall-clock time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def describe_machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "scikit-learn", "gymnasium"))
    return f"{os.cpu_count()} cores ({get_host_cpu_name()}), Python {platform.python_version()}, {packages}"
