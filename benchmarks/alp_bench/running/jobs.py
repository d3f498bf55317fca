"""One job: an episode of one player in one setting, as a worker plays it."""

from __future__ import annotations

import contextlib
import random
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from alp_agents.episode import play
from alp_bench.planning.players import Player
from alp_bench.planning.settings import Setting
from alp_bench.running.hindsight import SEARCH_SEEDS, SEARCH_SEEDS_IF_DRAWN, Schedule, best_schedule
from alp_bench.storage.records import Record, batches_on_grid, make_record, traced_record
from alp_gym.env import LabelMarketEnv
from alp_gym.support.errors import InputError


class Job(NamedTuple):
    """Also what its episode is stored under."""

    setting: str
    agent: str
    seed: int


class Failure(NamedTuple):
    message: str
    details: str = ""


@dataclass
class Stage:
    """All that a worker needs to play any job of a run, by key."""

    settings: dict[str, Setting]
    players: dict[str, Player]
    _schedules: dict[str, Schedule] = field(default_factory=dict)

    def attempt(self, job: Job) -> Record | Failure:
        try:
            with seed_global_generators(job.seed):
                return self.play(job)
        except InputError as error:
            return Failure(str(error))
        except (Exception, SystemExit) as error:
            return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())

    def play(self, job: Job) -> Record:
        setting, player = self.settings[job.setting], self.players[job.agent]
        env = setting.make_env()
        if player.build is None:
            env.reset(seed=job.seed)
            record = traced_record(env.simulation, self._schedule(setting, env))
            return Record(record.levels, record.curve, 0.0)
        agent = player.build()
        if player.is_blind:
            agent.reset(seed=job.seed)
            env.reset(seed=job.seed)
            return traced_record(env.simulation, agent)
        episode = play(env, agent, job.seed)
        aucs = episode.auc[batches_on_grid(env.scenario.terms, episode.levels)]
        return make_record(episode.levels, aucs, episode.seconds_deciding)

    def _schedule(self, setting: Setting, env: LabelMarketEnv) -> Schedule:
        if setting.is_drawn:
            return best_schedule(env, SEARCH_SEEDS_IF_DRAWN)
        if setting.key not in self._schedules:
            self._schedules[setting.key] = best_schedule(env, SEARCH_SEEDS)
        return self._schedules[setting.key]


@contextlib.contextmanager
def seed_global_generators(seed: int) -> Iterator[None]:
    """So that an agent which calls `np.random.rand()` also plays one episode for one seed."""
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed % 2**63)
        yield
