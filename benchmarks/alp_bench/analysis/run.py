"""A run as its store holds it: who played what, and the episodes. Its tables are computed on first use."""

import copy
import itertools
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alp_bench.analysis import comparing, tidy
from alp_bench.analysis.measures import episode_measures
from alp_bench.planning.players import HINDSIGHT, UNIFORM
from alp_bench.planning.setting import Setting
from alp_bench.storage.episodes import StoredEpisode
from alp_bench.storage.store import Store
from alp_gym.items import Floats
from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError

TABLES = ("leaderboard", "summary", "episodes", "pairs", "curves", "actions")


class Run:
    """`repetitions` says for each row how many it has in every setting, and the baseline has too."""

    def __init__(self, description: dict[str, Any], *stores: Store) -> None:
        self.title: str = description["title"]
        self.behaviour_version: int = description["behaviour_version"]
        self.failures: dict[str, str] = description["failures"]
        self.notes: dict[str, str] = description.get("notes", {})
        self.settings = [Setting.read(each) for each in description["settings"]]
        # An agent that failed somewhere is left out whole: its other episodes would flatter it.
        rows = {name: keys for name, keys in description["entries"].items() if name not in self.failures}
        self._stored = {
            name: [_read(stores, setting, keys) for setting in self.settings] for name, keys in rows.items()
        }
        self._measures: dict[str, dict[str, Floats]] = {}
        planned = description["repetitions"]
        counts = {
            name: min([planned, *(len(player) for each in self._stored[name] for player in each)])
            for name in rows
        }
        self.unfinished = [name for name in rows if not counts[name]]
        self._complete = {name: count for name, count in counts.items() if count}
        if not description.get("finished", max(counts.values(), default=0) == planned):
            self._complete = dict.fromkeys(self._complete, min(self._complete.values(), default=0))
        self._compare_with(description["baseline"])

    def view(
        self, baseline: str | None = None, repetitions: int | None = None, only: Collection[str] | None = None
    ) -> Run:
        """With another baseline, the first repetitions alone, or only some rows beside the baseline."""
        view, baseline = copy.copy(self), baseline or self.baseline
        for table in TABLES:
            vars(view).pop(table, None)
        view._complete = {
            name: min(count, repetitions or count)
            for name, count in self._complete.items()
            if only is None or name in (*only, baseline)
        }
        view._compare_with(baseline)
        return view

    @property
    def full(self) -> list[str]:
        """The rows with all the repetitions. Only these are ranked and drawn together."""
        return [name for name, count in self.repetitions.items() if count == self.repetitions[self.baseline]]

    @property
    def has_scores(self) -> bool:
        return {UNIFORM, HINDSIGHT} <= set(self.full) and not np.isnan(
            self.scores(UNIFORM, self.repetitions[UNIFORM])
        ).all()

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row per agent, with means over the settings, best first."""
        return comparing.leaderboard(self)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per setting and agent."""
        return comparing.summary(self)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each agent against each other, on the repetitions that both have."""
        return comparing.pairs(self)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per episode. `player` counts the training seeds of an agent that has several."""
        return tidy.episodes(self)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row per episode and spend."""
        return tidy.curves(self)

    @cached_property
    def actions(self) -> pd.DataFrame:
        """A row per purchase."""
        return tidy.actions(self)

    def auc_at(self, spends: Iterable[float | str] | str | None = None) -> pd.DataFrame:
        """A row per setting, agent and spend. A spend is in dollars, or a share of the budget as in "25%"."""
        return tidy.auc_at(self, spends)

    def stored(self, setting: Setting, name: str, count: int | None = None) -> list[list[StoredEpisode]]:
        """By player, and then by repetition."""
        players = self._stored[name][self.settings.index(setting)]
        return [player[: count or self.repetitions[name]] for player in players]

    def aucs(self, setting: Setting, name: str, count: int | None = None) -> Floats:
        """Players × repetitions × grid, in millionths. Being whole numbers, their sums are exact."""
        return np.array(
            [[each.curve for each in player] for player in self.stored(setting, name, count)], float
        )

    def measures(self, name: str, count: int) -> dict[str, Floats]:
        """Each is settings × players × repetitions."""
        if name not in self._measures:
            self._measures[name] = self._measure(name)
        return {measure: values[..., :count] for measure, values in self._measures[name].items()}

    def scores(self, name: str, count: int) -> Floats:
        """Each episode's gain in area over uniform's, in hundredths of hindsight's mean gain there."""
        areas = self.measures(name, count)["area"]
        if min(self._complete.get(each, 0) for each in (UNIFORM, HINDSIGHT)) < count:
            return areas * np.nan
        uniform, hindsight = (self.measures(each, count)["area"] for each in (UNIFORM, HINDSIGHT))
        scale = (hindsight - uniform).mean(axis=2, keepdims=True)
        return 100 * (areas - uniform) / np.where(scale > 0, scale, np.nan)

    def _compare_with(self, baseline: str) -> None:
        if baseline in self.failures:
            raise InputError(f"the baseline {baseline} failed on {self.failures[baseline]}")
        if baseline in self.unfinished:
            raise InputError("no repetition is complete yet; continue with the same `alp-bench run` command")
        self.baseline = one_of(baseline, "baseline", self._complete)
        self.repetitions = {
            name: min(count, self._complete[baseline]) for name, count in self._complete.items()
        }

    def _measure(self, name: str) -> dict[str, Floats]:
        stored = self._stored[name]
        count = min(len(player) for players in stored for player in players)
        measured = pd.DataFrame(
            episode_measures(player[r], setting.terms, setting.jumps(r), best[r] if r < len(best) else None)
            for place, setting in enumerate(self.settings)
            for best in (self._stored[HINDSIGHT][place] if HINDSIGHT in self._stored else [[]])
            for player in stored[place]
            for r in range(count)
        )
        return {
            measure: values.to_numpy(float).reshape(len(stored), -1, count)
            for measure, values in measured.items()
        }


def _read(stores: Iterable[Store], setting: Setting, keys: list[str]) -> list[list[StoredEpisode]]:
    """Each player's repetitions, up to the first that is missing."""
    players = []
    for key in keys:
        by_seed = {
            seed: episode for store in stores for seed, episode in store.episodes(setting, key).items()
        }
        seeds = itertools.takewhile(by_seed.__contains__, itertools.count(setting.first_seed))
        players.append([by_seed[seed] for seed in seeds])
    return players
