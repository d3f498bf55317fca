"""The benchmark as Python calls."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from alp_agents import AGENTS
from alp_agents.specs import parse_spec
from alp_bench.analysis.run import Run
from alp_bench.analysis.tidy import grid_points
from alp_bench.planning.plan import Plan, make_plan
from alp_bench.planning.players import built_in_player
from alp_bench.running.runner import Runner
from alp_bench.storage.store import FILE_NAME, Store, shipped_path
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
    timeout: float | None = None,
    at: Any = None,
    quiet: bool = False,
    **keywords: Any,
) -> pd.DataFrame:
    """Play paired episodes and return the leaderboard or, with `by_setting`, a row per setting and agent.

    `agents` is one agent, a list, or a dict from a row's name to an agent or to a list of training
    seeds. An agent is a name with options, a saved policy's path, `module:name`, a subclass or an
    instance of `Agent`, a function from observation to action, or an SB3 model. `datasets`, `markets`
    and the other `keywords` are the environment's, and replace the suite's.

    With `out`, episodes are stored there as they end, a second call continues, and a report is written,
    which has the AUC `at` these spends. An episode fails once it has taken `timeout` seconds.
    An agent that fails is left out, with a warning, and named in the frame's `attrs["failures"]`.
    """
    plan = make_plan(agents, suite, datasets, markets, repetitions, baseline, hindsight, first_seed, keywords)
    grid_points(at, plan.settings)
    folder = None if out is None else Path(out).expanduser()
    results = play_plan(plan, folder, workers, cluster, quiet, timeout)
    if folder is not None:
        from alp_bench.report import write_report

        write_report(results, folder, spends=at)
    for name, message in results.failures.items():
        warnings.warn(f"{name} is left out, since it failed on {message}", stacklevel=2)
    table = results.summary if by_setting else results.leaderboard
    table.attrs["failures"] = results.failures
    return table


def load(folder: str | os.PathLike[str], baseline: str | None = None) -> Run:
    """The last run in a folder, with its tables. `baseline` is one of its rows, or a shipped agent."""
    path = Path(folder).expanduser() / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} has no {FILE_NAME}; give the --out folder of an `alp-bench run`")
    # Only a connection that may write can undo the last write of a run that was killed.
    with Store(path, read_only=not path.with_name(f"{FILE_NAME}-journal").exists()) as store:
        if (description := store.last_run()) is None:
            raise InputError(f"no run has been stored in {folder}")
        rows = description["entries"]
        if baseline is None or baseline in rows or parse_spec(baseline).target not in AGENTS:
            return Run(description | {"baseline": baseline or description["baseline"]}, store)
        player = built_in_player(baseline)
        if "payment_micros" not in description["settings"][0]["terms"]:
            player = player.with_fusion(None)
        added = {"entries": rows | {player.name: [player.key]}}
        with Store(shipped_path(), read_only=True) as shipped:
            stored = Run(description | added, store, shipped)
    if player.name in stored.unfinished:
        raise InputError(f"{baseline} has no episodes in these settings; add it to --agents, and run again")
    return stored.view(player.name)


def play_plan(
    plan: Plan,
    folder: Path | None,
    workers: int | None,
    cluster: str | None,
    quiet: bool,
    timeout: float | None = None,
) -> Run:
    console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)
    runner = Runner(console, workers, cluster, timeout)
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    with Store(folder / FILE_NAME if folder else None) as store:
        return Run(runner.carry_out(plan, store), store)
