"""Playing episodes on this machine: in this process, or in one process per core."""

import concurrent.futures
import contextlib
import faulthandler
import functools
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from alp_bench.planning.plan import Plan
from alp_bench.planning.setting import Setting
from alp_bench.running.playing import Failure, attempt
from alp_bench.storage.episodes import StoredEpisode
from alp_bench.storage.keys import Key

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
WARM_UP_BATCHES = 5

# Each takes keys only as it has room for them, so the caller can withhold those of an agent that failed.
Outcomes = Generator[tuple[Key, StoredEpisode | Failure]]

_plan: Plan


def play_here(plan: Plan, keys: Iterator[Key]) -> Outcomes:
    return ((key, attempt(plan, key)) for key in keys)


def play_in_processes(packed: bytes, keys: Iterator[Key], workers: int, timeout: float | None) -> Outcomes:
    """Each process is a pool of its own, so that a crash or a timeout takes no other episode with it."""
    idle: list[ProcessPoolExecutor] = []
    running: dict[concurrent.futures.Future[Any], tuple[Key, ProcessPoolExecutor, float]] = {}
    try:
        while True:
            while len(running) < workers and (key := next(keys, None)):
                process = idle.pop() if idle else _new_process(packed)
                running[process.submit(_attempt, key, timeout)] = key, process, time.monotonic()
            if not running:
                return
            for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                key, process, started = running.pop(future)
                if future.exception():
                    yield key, died(time.monotonic() - started, timeout)
                else:
                    idle.append(process)
                    yield key, future.result()
    finally:
        for process in idle:
            process.shutdown()
        for _, process, _ in running.values():
            process.shutdown(kill_workers=True)


def attempt_in_time(plan: Plan, key: Key, timeout: float | None) -> StoredEpisode | Failure:
    """Past the timeout, the process prints where it is and exits, even from inside compiled code."""
    if timeout is None:
        return attempt(plan, key)
    _load_kernels(plan.setting(key))
    faulthandler.dump_traceback_later(timeout, exit=True, file=sys.__stderr__ or 2)
    try:
        return attempt(plan, key)
    finally:
        faulthandler.cancel_dump_traceback_later()


def died(seconds: float, timeout: float | None) -> Failure:
    if timeout is not None and seconds >= timeout:
        return Failure(f"it did not end within the timeout of {timeout:g} s")
    return Failure("its process died, by a crash or for lack of memory")


@functools.lru_cache(maxsize=64)
def _load_kernels(setting: Setting) -> None:
    """A process's first fit loads or compiles the learner, which is not the agent's time."""
    with contextlib.suppress(Exception):
        simulation = setting.make_env().simulate(0, {})
        for _ in range(WARM_UP_BATCHES):
            simulation.buy_batch(int(simulation.requester.payments.argmin()))
            simulation.score()
            simulation.requester.quality()


def _new_process(packed: bytes) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=_start_worker, initargs=(packed, os.getpid()), env=ONE_THREAD)


def _start_worker(packed: bytes, parent: int) -> None:
    global _plan
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_without, args=(parent,), daemon=True).start()
    _plan = pickle.loads(packed)


def _exit_without(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _attempt(key: Key, timeout: float | None) -> StoredEpisode | Failure:
    return attempt_in_time(_plan, key, timeout)
