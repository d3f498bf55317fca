"""Playing jobs on this machine: in this process, or in one process per core."""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import functools
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from alp_bench.keys import is_own, local_imports
from alp_bench.running.jobs import Failure, Job, Stage
from alp_bench.storage.records import Record

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
CRASH = Failure("its process died, by a crash or for lack of memory")

# Each takes jobs only as it has room for them, so the caller can withhold those of an agent that failed.
Outcomes = Generator[tuple[Job, Record | Failure], None, None]

_stage: Stage


def play_here(stage: Stage, jobs: Iterator[Job]) -> Outcomes:
    return ((job, stage.attempt(job)) for job in jobs)


def play_in_processes(packed: bytes, jobs: Iterator[Job], workers: int) -> Outcomes:
    suspects: collections.deque[Job] = collections.deque()
    while True:
        yield from _play_until_crash(packed, jobs, workers, suspects)
        if not suspects:
            return
        # A crash takes the whole pool with it. Only playing those jobs alone shows which caused it.
        while suspects:
            job, crashed = suspects.popleft(), collections.deque[Job]()
            yield from _play_until_crash(packed, iter([job]), 1, crashed)
            if crashed:
                yield job, CRASH


def _play_until_crash(
    packed: bytes, jobs: Iterator[Job], workers: int, lost: collections.deque[Job]
) -> Outcomes:
    pool = ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(packed, os.getpid()), env=ONE_THREAD
    )
    running: dict[concurrent.futures.Future[Any], Job] = {}
    try:
        while not lost:
            while len(running) < 2 * workers and (job := next(jobs, None)):
                try:
                    running[pool.submit(_attempt, job)] = job
                except BrokenProcessPool:
                    lost.append(job)
                    break
            if not running:
                return
            for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                if future.exception():
                    lost.append(running.pop(future))
                else:
                    yield running.pop(future), future.result()
        lost.extend(running.values())
    finally:
        pool.shutdown(kill_workers=bool(running))


def _start_worker(packed: bytes, parent: int) -> None:
    global _stage
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_without, args=(parent,), daemon=True).start()
    _stage = pickle.loads(packed)


def _exit_without(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _attempt(job: Job) -> Record | Failure:
    return _stage.attempt(job)


def pack(stage: Stage) -> bytes:
    """With the user's own modules by value, since a worker may lack them or hold older ones."""
    users = [player.module for player in stage.players.values()]
    users += [
        getattr(value, "__module__", "")
        for each in stage.settings.values()
        for value in each.keywords.values()
    ]
    names = {name for user in set(users) if user and is_own(user) for name in local_imports(user)}
    with contextlib.ExitStack() as registered:
        for name in names & set(sys.modules) - cloudpickle.list_registry_pickle_by_value():
            if is_own(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        players = {
            key: replace(player, build=functools.partial(_build_copy, cloudpickle.dumps(player.build)))
            for key, player in stage.players.items()
            if player.module
        }
        return bytes(cloudpickle.dumps(replace(stage, players=stage.players | players)))


def _build_copy(packed_build: bytes) -> Any:
    """A user's agent starts each episode as it was entered, with its globals, so that order cannot matter."""
    return pickle.loads(packed_build)()
