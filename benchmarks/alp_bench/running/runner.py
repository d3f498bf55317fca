"""Carrying out a plan: reuse what is stored, play the rest, and store each episode as it ends."""

from __future__ import annotations

import contextlib
import math
import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from alp_bench.planning.plan import Plan
from alp_bench.running.cluster import play_on_cluster
from alp_bench.running.duration import in_words, seconds_to_play
from alp_bench.running.jobs import Failure, Job, Stage
from alp_bench.running.workers import Outcomes, pack, play_here, play_in_processes
from alp_bench.storage.records import Record
from alp_bench.storage.store import Key, Store, reference_path
from alp_gym.support.checks import whole_number

MAX_WORKERS = 1024
# Starting a process takes as long as several quick episodes.
LEAST_JOBS_PER_WORKER = 4


def carry_out(
    plan: Plan, store: Store, workers: int | None, cluster: str | None, console: Console
) -> dict[str, Any]:
    """Fill `store` with the plan's episodes. Returns the run's description, with any failures."""
    workers = joblib.cpu_count() if workers is None else whole_number(workers, "workers", 0, MAX_WORKERS)
    store.name_agents({key: player.name for key, player in plan.players.items()})
    with Store(reference_path(), read_only=True) as reference:
        stored = _gather(plan, store, reference)
    counts = _repetitions(plan, stored)
    plan = replace(plan, repetitions=max(counts.values()))
    # Repetition by repetition, so that a run which stops early leaves whole pairs.
    wanted = [
        Job(setting.key, agent, plan.seed(setting, repetition))
        for repetition in range(plan.repetitions)
        for setting in plan.settings
        for agent, count in counts.items()
        if repetition < count
    ]
    wanted = list(dict.fromkeys(wanted))
    jobs = [job for job in wanted if job not in stored]
    description = plan.description()
    store.describe_run(description)

    console.print(f"{len(wanted):,} episodes: {len(wanted) - len(jobs):,} stored, {len(jobs):,} to play.")
    _warn_of_slow_jobs(plan, jobs, counts, 1 if cluster else max(workers, 1), console)

    failures: dict[str, Failure] = {}
    remaining = (job for job in jobs if job.agent not in failures)
    outcomes = _outcomes(plan, jobs, remaining, workers, cluster, console)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        "elapsed,",
        TimeRemainingColumn(),
        "left",
    )
    progress = Progress(*columns, console=console, speed_estimate_period=3600, disable=not jobs)
    with contextlib.closing(outcomes), progress:
        bar = progress.add_task("", total=len(jobs))
        for job, outcome in outcomes:
            progress.advance(bar)
            if not isinstance(outcome, Failure):
                store.add({job: outcome})
            elif job.agent not in failures:
                failures[job.agent] = outcome
                description["failures"] |= _report_failure(plan, job, outcome, console)
                store.describe_run(description)
    return description


def _gather(plan: Plan, store: Store, reference: Store) -> set[Job]:
    """The jobs that need no playing. Reference episodes are copied, so that a run's folder stands alone."""
    stored: set[Job] = set()
    copies: dict[Key, Record] = {}
    for setting in plan.settings:
        seeds = range(plan.seed(setting, 0), plan.seed(setting, plan.repetitions))
        for agent in plan.players:
            own, shipped = store.records(setting.key, agent), reference.records(setting.key, agent)
            copies |= {
                (setting.key, agent, seed): shipped[seed] for seed in shipped - own.keys() if seed in seeds
            }
            stored |= {Job(setting.key, agent, seed) for seed in own | shipped}
    store.add(copies)
    return stored


def _repetitions(plan: Plan, stored: set[Job]) -> dict[str, int]:
    """For each player. Nobody plays more than the baseline, since the rest would have no pair."""
    counts = dict.fromkeys(plan.players, plan.repetitions)
    for key, player in plan.players.items():
        if player.is_slow and not plan.insists:
            missing = (
                repetition
                for repetition in range(plan.repetitions)
                if any(
                    Job(each.key, key, plan.seed(each, repetition)) not in stored for each in plan.settings
                )
            )
            counts[key] = next(missing, plan.repetitions) or plan.repetitions
    most = min(counts[key] for key in plan.entries[plan.baseline].keys)
    return {key: min(count, most) for key, count in counts.items()}


def _warn_of_slow_jobs(
    plan: Plan, jobs: list[Job], counts: dict[str, int], workers: int, console: Console
) -> None:
    settings = {setting.key: setting for setting in plan.settings}
    for key, player in plan.players.items():
        if not player.is_slow:
            continue
        if to_play := [settings[job.setting] for job in jobs if job.agent == key]:
            at_once = min(workers, len(to_play))
            # What fails in the trial fails in play too, and is reported there.
            with contextlib.suppress(Exception):
                time = in_words(seconds_to_play(player.build_slow(), to_play) / at_once)
                console.print(
                    f"{player.name} has {len(to_play):,} episodes to play: about {time}, {at_once} at a time."
                )
        elif not plan.insists:
            console.print(f"{player.name} has {counts[key]} stored repetitions; --repetitions computes more.")


def _outcomes(
    plan: Plan, jobs: list[Job], remaining: Iterator[Job], workers: int, cluster: str | None, console: Console
) -> Outcomes:
    players = plan.players
    stage = Stage({each.key: each for each in plan.settings}, {job.agent: players[job.agent] for job in jobs})
    if cluster and jobs:
        return play_on_cluster(stage, remaining, cluster)
    has_slow_jobs = any(player.is_slow for player in stage.players.values())
    has_own_agents = any(player.module for player in stage.players.values())
    workers = min(workers, math.ceil(len(jobs) / (1 if has_slow_jobs else LEAST_JOBS_PER_WORKER)))
    if workers > (0 if has_own_agents else 1):
        try:
            return play_in_processes(pack(stage), remaining, workers)
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            console.print(f"Playing in this process alone, since the run cannot be sent to others: {error}")
    return play_here(stage, remaining)


def _report_failure(plan: Plan, job: Job, failure: Failure, console: Console) -> dict[str, str]:
    setting = next(each for each in plan.settings if each.key == job.setting)
    message = f"{setting.dataset}, {setting.market}, seed {job.seed}: {failure.message}"
    console.print(f"{failure.details}{plan.players[job.agent].name} failed on {message}")
    names = [name for name, entry in plan.entries.items() if job.agent in entry.keys]
    return dict.fromkeys(names, message)
