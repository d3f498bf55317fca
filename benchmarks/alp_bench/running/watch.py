"""Naming the episodes that take so long that they may hang."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from alp_bench.storage.keys import Key

LEAST_SECONDS = 60.0
TIMES_THE_LONGEST = 5


class Watch(contextlib.AbstractContextManager["Watch"]):
    """`report` is called once for an episode that takes far longer than any that its agent has finished."""

    def __init__(self, report: Callable[[Key, float], None]) -> None:
        self.started: dict[Key, float] = {}
        self._report = report
        self._longest: dict[str, float] = {}
        self._stop = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self._stop.set()

    def starting(self, keys: Iterable[Key]) -> Iterator[Key]:
        for key in keys:
            self.started[key] = time.monotonic()
            yield key

    def end(self, key: Key) -> None:
        seconds = time.monotonic() - self.started.pop(key)
        self._longest[key.agent] = max(seconds, self._longest.get(key.agent, 0))

    def _watch(self) -> None:
        reported = set()
        while not self._stop.wait(LEAST_SECONDS / 20):
            for key, started in self.started.copy().items():
                patience = max(LEAST_SECONDS, TIMES_THE_LONGEST * self._longest.get(key.agent, 0))
                if key not in reported and (seconds := time.monotonic() - started) > patience:
                    reported.add(key)
                    self._report(key, seconds)
