"""Playing episodes on a Dask cluster."""

import functools
import pickle
import threading
import time
from collections.abc import Iterator
from typing import Any

from alp_bench.planning.plan import Plan
from alp_bench.planning.players import built_in_player
from alp_bench.running.packing import pack
from alp_bench.running.playing import Failure
from alp_bench.running.workers import Outcomes, attempt_in_time, died
from alp_bench.storage.episodes import StoredEpisode
from alp_bench.storage.keys import Key, digest
from alp_gym import BEHAVIOUR_VERSION
from alp_gym.buyer.fusion import FUSION_VERSIONS
from alp_gym.learners import LEARNER_VERSIONS
from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError

CONNECT_SECONDS = 10

# A worker's threads share its agents and its global random generators.
_one_at_a_time = threading.Lock()


def play_on_cluster(plan: Plan, keys: Iterator[Key], address: str, timeout: float | None) -> Outcomes:
    """Dask gives the episodes of a worker that dies to another."""
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        # As a task's result, the plan is sent once, and made again if the workers that hold it die.
        packed = client.submit(bytes, pack(plan), pure=False)
        version = _version(plan)
        running: dict[Any, tuple[Key, float]] = {}
        while True:
            room = 2 * max(1, len(client.nthreads()))
            while len(running) < room and (key := next(keys, None)):
                running[client.submit(_attempt, packed, version, tuple(key), timeout, pure=False)] = (
                    key,
                    time.monotonic(),
                )
            if not running:
                return
            with client.as_current():
                done = distributed.wait(list(running), return_when="FIRST_COMPLETED").done
            for future in done:
                key, started = running.pop(future)
                try:
                    outcome = future.result()
                except distributed.KilledWorker:
                    outcome = died(time.monotonic() - started, timeout)
                except Exception as error:
                    raise InputError(f"the cluster cannot play this run: {error!r}") from error
                yield key, outcome


def _attempt(
    packed: bytes, version: str, key: tuple[str, str, int], timeout: float | None
) -> StoredEpisode | Failure:
    with _one_at_a_time:
        plan = _unpack(packed)
        if _version(plan) != version:
            raise InputError("a worker runs another version of alp-gym; install this one and restart it")
        return attempt_in_time(plan, Key(*key), timeout)


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Plan:
    plan: Plan = pickle.loads(packed)
    return plan


def _version(plan: Plan) -> str:
    keys = [built_in_player(player.name).key for player in plan.players.values() if player.built_in]
    return digest(BEHAVIOUR_VERSION, LEARNER_VERSIONS, FUSION_VERSIONS, keys)
