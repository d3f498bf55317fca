"""Carrying out a plan: reuse what is stored, play the rest, and store each episode as it ends."""

import contextlib
import math
import pickle
import uuid
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from alp_bench.planning.plan import Plan
from alp_bench.planning.players import FEWER_STORED, SLOW
from alp_bench.running.cluster import play_on_cluster
from alp_bench.running.duration import in_words, seconds_to_play
from alp_bench.running.packing import pack
from alp_bench.running.playing import Failure
from alp_bench.running.watch import Watch
from alp_bench.running.workers import Outcomes, play_here, play_in_processes
from alp_bench.storage.keys import UNVERSIONED, Key, identity
from alp_bench.storage.store import Store, shipped_path
from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError

MAX_WORKERS = 1024
MAX_TIMEOUT = 2_000_000
# Starting a process takes as long as several quick episodes.
LEAST_EPISODES_PER_WORKER = 4


@dataclass
class Runner:
    """Where episodes are played. Without `workers`, there is one for each core."""

    console: Console
    workers: int | None = None
    cluster: str | None = None
    timeout: float | None = None
    """The seconds after which an episode counts as failed."""

    def __post_init__(self) -> None:
        workers = joblib.cpu_count() if self.workers is None else self.workers
        self._workers = whole_number(workers, "workers", 0, MAX_WORKERS)
        if self.timeout is not None:
            number_between(self.timeout, "timeout, in seconds,", 0.1, MAX_TIMEOUT)
            if not self._workers and not self.cluster:
                raise InputError(
                    "only a worker process can be timed out; give a timeout or workers=0, not both"
                )

    def carry_out(self, plan: Plan, store: Store) -> dict[str, Any]:
        """Fill `store` with the plan's episodes. Returns the run's description, with any failures."""
        unversioned = [key for key in plan.players if key.endswith(f"@{UNVERSIONED}")]
        plan = plan.with_keys({key: self._key_for_this_run(plan, store, key) for key in unversioned})
        with Store(shipped_path(), read_only=True) as shipped:
            # Copied, so that a run's folder stands alone.
            store.copy(shipped, shipped.stored(plan.keys()))
        stored = set(store.stored(plan.keys()))
        counts = _repetitions(plan, stored)
        rows = {name: row for name, row in plan.rows.items() if counts[row[0].key]}
        plan = replace(plan, rows=rows, repetitions=max(counts.values()))
        wanted = plan.keys(counts)
        missing = [key for key in wanted if key not in stored]
        description = plan.description()
        store.describe_run(description)

        n_stored = len(wanted) - len(missing)
        self.console.print(f"{len(wanted):,} episodes: {n_stored:,} stored, {len(missing):,} to play.")
        self._warn_of_slow_agents(plan, missing, counts)
        failed: set[str] = set()
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "elapsed,", TimeRemainingColumn()
        progress = Progress(
            *columns, "left", console=self.console, speed_estimate_period=3600, disable=not missing
        )
        with contextlib.closing(self._play(plan, missing, failed)) as outcomes, progress:
            bar = progress.add_task("", total=len(missing))
            for key, outcome in outcomes:
                progress.advance(bar)
                if not isinstance(outcome, Failure):
                    store.add(key, outcome)
                elif key.agent not in failed:
                    failed.add(key.agent)
                    description["failures"] |= self._report_failure(plan, key, outcome)
                    store.describe_run(description)
        description["finished"] = True
        store.describe_run(description)
        return description

    def _key_for_this_run(self, plan: Plan, store: Store, agent: str) -> str:
        """An agent without a version continues an interrupted run, if its episodes there replay."""
        last = store.last_run() or {}
        rows = [] if last.get("finished", True) else last["entries"].values()
        for earlier in {key for row in rows for key in row if key.startswith(agent)}:
            continued = plan.with_keys({agent: earlier})
            stored = store.stored(continued.keys({earlier: plan.repetitions}))
            if stored and self._replays(continued, store, list(dict.fromkeys([stored[0], stored[-1]]))):
                return earlier
            if stored:
                self.console.print(f"{plan.players[agent].name} now plays differently, so it starts again.")
        return f"{identity(agent)}@{UNVERSIONED}-{uuid.uuid4().hex[:12]}"

    def _replays(self, plan: Plan, store: Store, keys: list[Key]) -> bool:
        with contextlib.closing(self._play(plan, keys)) as outcomes:
            return all(
                not isinstance(outcome, Failure)
                and outcome.plays_like(store.episodes(plan.setting(key), key.agent)[key.seed])
                for key, outcome in outcomes
            )

    def _play(self, plan: Plan, keys: list[Key], failed: Container[str] = ()) -> Outcomes:
        players = [plan.players[agent] for agent in dict.fromkeys(key.agent for key in keys)]

        def name(key: Key) -> str:
            return f"{plan.players[key.agent].name} on {plan.setting(key)}, seed {key.seed}"

        def report(key: Key, seconds: float) -> None:
            if plan.players[key.agent].built_in != SLOW:
                self.console.print(
                    f"{name(key)} is still playing after {seconds:.0f} s. --timeout sets a limit."
                )

        with Watch(report) as watch:
            remaining = watch.starting(key for key in keys if key.agent not in failed)
            with contextlib.closing(
                self._start(replace(plan, rows={"": players}), remaining, len(keys))
            ) as outcomes:
                try:
                    for key, outcome in outcomes:
                        watch.end(key)
                        yield key, outcome
                except KeyboardInterrupt:
                    self.console.print(f"Interrupted while playing {'; '.join(map(name, watch.started))}.")
                    raise

    def _start(self, plan: Plan, keys: Iterator[Key], count: int) -> Outcomes:
        if self.cluster and count:
            return play_on_cluster(plan, keys, self.cluster, self.timeout)
        players = plan.players.values()
        is_slow = any(
            player.built_in == SLOW or not plan.settings[0].terms.whole_batches for player in players
        )
        workers = min(self._workers, math.ceil(count / (1 if is_slow else LEAST_EPISODES_PER_WORKER)))
        if workers > (0 if self.timeout or any(player.origin for player in players) else 1):
            try:
                return play_in_processes(pack(plan), keys, workers, self.timeout)
            except (pickle.PicklingError, TypeError, RuntimeError) as error:
                if self.timeout:
                    raise InputError(
                        f"a timeout needs a worker process, and the run cannot be sent to one: {error}"
                    ) from error
                self.console.print(
                    f"Playing in this process alone. The run cannot be sent to others: {error}"
                )
        return play_here(plan, keys)

    def _warn_of_slow_agents(self, plan: Plan, missing: list[Key], counts: dict[str, int]) -> None:
        for agent, player in plan.players.items():
            to_play = [plan.setting(key) for key in missing if key.agent == agent]
            if to_play and player.built_in == SLOW:
                at_once = 1 if self.cluster else min(max(self._workers, 1), len(to_play))
                # What fails in the trial fails in play too, and is reported there.
                with contextlib.suppress(Exception):
                    time = in_words(seconds_to_play(player.build(), to_play) / at_once)  # type: ignore
                    self.console.print(
                        f"{player.name} has {len(to_play):,} episodes to play: about {time}, "
                        f"{at_once} at a time."
                    )
            elif (
                not (to_play or plan.insists or player.name in plan.guests)
                and player.built_in in FEWER_STORED
            ):
                self.console.print(
                    f"{player.name} has {counts[agent]} stored repetitions; --repetitions computes more."
                )

    def _report_failure(self, plan: Plan, key: Key, failure: Failure) -> dict[str, str]:
        message = f"{plan.setting(key)}, seed {key.seed}: {failure.message}"
        player = plan.players[key.agent]
        self.console.print(f"{failure.details}{player.name} failed on {message}")
        return {name: message for name, players in plan.rows.items() if player in players}


def _repetitions(plan: Plan, stored: set[Key]) -> dict[str, int]:
    """For each player. Nobody plays more than the baseline, since the rest would have no pair."""
    counts = dict.fromkeys(plan.players, plan.repetitions)
    for agent, player in plan.players.items():
        is_guest = player.name in plan.guests and all(
            name == player.name for name, row in plan.rows.items() if player in row
        )
        if is_guest or (player.built_in in FEWER_STORED and not plan.insists):
            missing = [key for key in plan.keys({agent: plan.repetitions}) if key not in stored]
            if missing:
                count = missing[0].seed - plan.setting(missing[0]).first_seed
                counts[agent] = count if count or is_guest else plan.repetitions
    most = min(counts[player.key] for player in plan.rows[plan.baseline])
    return {agent: min(count, most) for agent, count in counts.items()}
