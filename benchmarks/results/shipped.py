"""The reference runs, read from the shipped episodes."""

import json
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from alp_bench.analysis.comparing import pair
from alp_bench.analysis.run import Run
from alp_bench.planning.reference import REFERENCE_RUNS
from alp_bench.storage.store import Store

OUTSIDE_SETTINGS = Path(__file__).with_name("outside_settings.json")
"""The settings of the runs whose data do not ship, so that their tables can be made without the data."""


class Shipped:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._runs: dict[str, Run] = {}

    def run(self, name: str) -> Run:
        if name not in self._runs:
            reference = REFERENCE_RUNS[name]
            description = reference.plan(stand_in=reference.needs_outside_data).description()
            if reference.needs_outside_data:
                description["settings"] = json.loads(OUTSIDE_SETTINGS.read_text())[name]
            self._runs[name] = Run(description | {"finished": True}, self._store)
            assert not self._runs[name].unfinished, f"{name} lacks {self._runs[name].unfinished}"
        return self._runs[name]

    def full(self, name: str) -> Run:
        """Without the rows that have fewer repetitions."""
        if f"{name}, full" not in self._runs:
            self._runs[f"{name}, full"] = self.run(name).view(only=self.run(name).full)
        return self._runs[f"{name}, full"]

    def pairs(self, names: Collection[str], agents: Collection[str], over: str) -> pd.DataFrame:
        """For each run, each of these agents that it has against one other."""
        return pd.DataFrame(
            {"run": name} | pair(self.run(name), agent, over)
            for name in names
            for agent in agents
            if agent != over and agent in self.run(name).repetitions
        )
