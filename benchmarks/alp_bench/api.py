"""The benchmark as Python calls."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from alp_bench.analysis.run import Run
from alp_bench.planning.plan import Plan, make_plan
from alp_bench.running.runner import Runner
from alp_bench.storage.store import FILE_NAME, Store
from alp_gym.support.errors import InputError
from alp_gym.support.seeding import FIRST_TEST_SEED


def run(
    agents: Any = None,
    *,
    suite: str | None = None,
    datasets: Any = None,
    markets: Any = None,
    repetitions: int | None = None,
    baseline: Any = None,
    hindsight: bool | None = None,
    first_seed: int = FIRST_TEST_SEED,
    out: str | os.PathLike[str] | None = None,
    by_setting: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    quiet: bool = False,
    **keywords: Any,
) -> pd.DataFrame:
    """Play paired episodes and return the leaderboard or, with `by_setting`, a row per setting and agent.

    `agents` is one agent, a list, or a dict from a row's name to an agent or to a list of training
    seeds. An agent is a name with options, a saved policy's path, `module:name`, a subclass or an
    instance of `Agent`, a function from observation to action, or an SB3 model. `datasets`, `markets`
    and the other `keywords` are the environment's, and replace the suite's.

    With `out`, episodes are stored there as they end, a second call continues, and a report is written.
    An agent that fails is left out, with a warning, and named in the frame's `attrs["failures"]`.
    """
    plan = make_plan(agents, suite, datasets, markets, repetitions, baseline, hindsight, first_seed, keywords)
    folder = None if out is None else Path(out).expanduser()
    results = play_plan(plan, folder, workers, cluster, quiet)
    if folder is not None:
        from alp_bench.report import write_report

        write_report(results, folder)
    for name, message in results.failures.items():
        warnings.warn(f"{name} is left out, since it failed on {message}", stacklevel=2)
    table = results.summary if by_setting else results.leaderboard
    table.attrs["failures"] = results.failures
    return table


def load(folder: str | os.PathLike[str]) -> Run:
    """The last run in a folder, with the tables `leaderboard`, `summary` and `episodes`."""
    path = Path(folder).expanduser() / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} has no {FILE_NAME}; give the --out folder of an `alp-bench run`")
    # Only a connection that may write can undo the last write of a run that was killed.
    with Store(path, read_only=not path.with_name(f"{FILE_NAME}-journal").exists()) as store:
        return Run(store)


def play_plan(plan: Plan, folder: Path | None, workers: int | None, cluster: str | None, quiet: bool) -> Run:
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with Store(folder / FILE_NAME if folder else None) as store:
        return Run(store, Runner(console, workers, cluster).carry_out(plan, store))
