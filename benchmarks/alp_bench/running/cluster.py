"""Playing jobs on a Dask cluster."""

from __future__ import annotations

import functools
import pickle
import threading
from collections.abc import Iterator
from typing import Any

from alp_bench.keys import digest
from alp_bench.planning.players import built_in_digest
from alp_bench.running.jobs import Failure, Job, Stage
from alp_bench.running.workers import CRASH, Outcomes, pack
from alp_bench.storage.records import Record
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError

CONNECT_SECONDS = 10

# A worker's threads share its agents and its global random generators.
_one_at_a_time = threading.Lock()


def play_on_cluster(stage: Stage, jobs: Iterator[Job], address: str) -> Outcomes:
    """Dask gives the jobs of a worker that dies to another."""
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        # As a task's result, the stage is sent once, and made again if the workers that hold it die.
        packed = client.submit(bytes, pack(stage), pure=False)
        version = _version(stage)
        running: dict[Any, Job] = {}
        while True:
            room = 2 * max(1, len(client.nthreads()))
            while len(running) < room and (job := next(jobs, None)):
                running[client.submit(_attempt, packed, version, *job, pure=False)] = job
            if not running:
                return
            with client.as_current():
                done = distributed.wait(list(running), return_when="FIRST_COMPLETED").done
            for future in done:
                try:
                    outcome = future.result()
                except distributed.KilledWorker:
                    outcome = CRASH
                except Exception as error:
                    raise InputError(f"the cluster cannot play this run: {error!r}") from error
                yield running.pop(future), outcome


def _attempt(packed: bytes, version: str, setting: str, agent: str, seed: int) -> Record | Failure:
    with _one_at_a_time:
        stage = _unpack(packed)
        if _version(stage) != version:
            raise InputError("a worker runs another version of alp-gym; install this one and restart it")
        return stage.attempt(Job(setting, agent, seed))


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Stage:
    stage: Stage = pickle.loads(packed)
    return stage


def _version(stage: Stage) -> str:
    names = sorted({player.built_in for player in stage.players.values() if player.built_in})
    return digest(BEHAVIOUR_VERSION, [built_in_digest(name) for name in names])
