"""A run's tables: a row per episode, per setting and agent, and per agent."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from alp_bench.analysis.measures import AGAINST_HINDSIGHT, MEANS, cost_saving, counted, episode_measures
from alp_bench.analysis.statistics import (
    CURVE_RESAMPLES,
    SIGNIFICANCE,
    Estimate,
    bca_p_values,
    holm,
    mean_estimate,
    percentile_estimate,
    resample_counts,
)
from alp_bench.planning.players import HINDSIGHT
from alp_bench.planning.setting import Setting
from alp_bench.storage.episodes import StoredEpisode
from alp_bench.storage.store import Store
from alp_gym.items import Floats
from alp_gym.support.errors import InputError

SHARES = ("area", "final_auc", "best_decisions", "moved")
GAINS = {"area_gain": "area", "final_auc_gain": "final_auc"}


class Run:
    """Each agent is measured on the repetitions that it and the baseline have in every setting."""

    def __init__(self, store: Store, description: dict[str, Any] | None = None) -> None:
        run = description or store.last_run()
        if run is None:
            raise InputError("no run has been stored there")
        self.title: str = run["title"]
        self.behaviour_version: int = run["behaviour_version"]
        self.baseline: str = run["baseline"]
        self.failures: dict[str, str] = run["failures"]
        # An agent that failed somewhere is left out whole: its other episodes would flatter it.
        entries = {name: keys for name, keys in run["entries"].items() if name not in self.failures}
        if self.baseline in self.failures:
            raise InputError(f"the baseline {self.baseline} failed on {self.failures[self.baseline]}")
        self.settings = [Setting.read(described) for described in run["settings"]]
        self._stored = {
            (setting, name): [store.episodes(setting, key) for key in keys]
            for setting in self.settings
            for name, keys in entries.items()
        }
        paired = {name: self._paired(name, run["repetitions"]) for name in entries}
        self.repetitions: dict[str, list[int]] = {name: found for name, found in paired.items() if found}
        if not self.repetitions:
            raise InputError("no repetition is complete yet; continue with the same `alp-bench run` command")
        self.unfinished = [name for name in entries if name not in self.repetitions]

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per episode. `player` counts the training seeds of an agent that has several."""
        return pd.DataFrame(
            self._episode_row(setting, name, player, repetition)
            for setting in self.settings
            for name, repetitions in self.repetitions.items()
            for player in range(len(self._stored[setting, name]))
            for repetition in repetitions
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per setting and agent."""
        rows = [
            {"dataset": setting.dataset, "market": setting.market, "agent": name}
            | self._figures(name, [setting])
            for setting in self.settings
            for name in self.repetitions
        ]
        summary = pd.DataFrame(rows)
        summary["p_worse"] = summary.groupby("agent")["p_worse"].transform(lambda p: holm(p.to_numpy()))
        return summary

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row per agent, with means over the settings, best saving first."""
        rows = []
        for name, settings in self.summary.groupby("agent", sort=False):
            row = {"agent": name} | self._figures(str(name), self.settings)
            worst = settings.loc[settings["area_gain"].idxmin()]
            del row["p_worse"], row["reached"]
            row["worst_setting"] = f"{worst['dataset']}, {worst['market']}"
            row |= _columns(
                "worst_area_gain", Estimate(*worst[["area_gain", "area_gain_low", "area_gain_high"]])
            )
            row["settings_worse"] = (settings["p_worse"].dropna() < SIGNIFICANCE).sum(min_count=1)
            row["settings_without_saving"] = settings["reached"].isin(["late", "never"]).sum()
            rows.append(row)
        return pd.DataFrame(rows).sort_values(["saving", "area_gain"], ascending=False, ignore_index=True)

    def stored(self, setting: Setting, name: str, repetition: int) -> list[StoredEpisode]:
        """The episode of each of the row's players."""
        return [player[setting.first_seed + repetition] for player in self._stored[setting, name]]

    def curves(self, setting: Setting, name: str, repetitions: list[int]) -> Floats:
        """Players × repetitions × grid, in millionths. Being whole numbers, their sums are exact."""
        curves = [[episode.curve for episode in self.stored(setting, name, each)] for each in repetitions]
        return np.array(curves, np.float64).swapaxes(0, 1)

    def _paired(self, name: str, repetitions: int) -> list[int]:
        players = [
            (each.first_seed, player)
            for each in self.settings
            for player in self._stored[each, name] + self._stored[each, self.baseline]
        ]
        return [r for r in range(repetitions) if all(first + r in player for first, player in players)]

    def _episode_row(self, setting: Setting, name: str, player: int, repetition: int) -> dict[str, Any]:
        seed = setting.first_seed + repetition
        episode = self._stored[setting, name][player][seed]
        hindsight = self._stored.get((setting, HINDSIGHT), [{}])[0].get(seed)
        return {
            "dataset": setting.dataset,
            "market": setting.market,
            "agent": name,
            "player": player,
            "repetition": repetition,
            "seed": seed,
        } | episode_measures(episode, setting.terms, setting.jumps(repetition), hindsight)

    @cached_property
    def _measured(self) -> dict[Any, pd.DataFrame]:
        measures = self.episodes.set_index(["player", "repetition"])
        groups = measures.groupby(["dataset", "market", "agent"])
        return {key: rows.loc[:, "area":] for key, rows in groups}

    def _figures(self, name: str, settings: list[Setting]) -> dict[str, Any]:
        """One agent's figures over these settings. A repetition's mean over them is one sample."""
        repetitions = self.repetitions[name]
        measures, baseline = (
            pd.concat([self._measured[each.dataset, each.market, agent] for each in settings])
            for agent in (name, self.baseline)
        )
        paired = baseline.groupby("repetition").mean().loc[measures.index.get_level_values("repetition")]
        measures = measures.assign(
            **{gain: measures[of] - paired[of].to_numpy() for gain, of in GAINS.items()}
        )
        means = measures.groupby("repetition").mean()
        savings = self._savings(name, self.baseline, settings, repetitions)
        p_better, p_worse = bca_p_values(means["area_gain"].to_numpy())
        published = [each.published_saving for each in settings if self.baseline == "uniform"]

        figures: dict[str, Any] = {
            "repetitions": len(repetitions),
            **_columns("saving", _saving_estimate(savings)),
        }
        figures["reached"] = _reached(savings[..., 0])
        figures["paper_saving"] = np.array(published or [None], np.float64).mean()
        for measure in (*GAINS, *MEANS, *AGAINST_HINDSIGHT):
            estimate = mean_estimate(means[measure].to_numpy(np.float64))
            figures |= _columns(
                measure, Estimate(*np.clip(estimate, 0, 1)) if measure in SHARES else estimate
            )
        figures |= {"p_area": np.minimum(1, 2 * min(p_better, p_worse)), "p_worse": p_worse}
        figures |= means.filter(like="paid ").mean().to_dict()
        if set(repetitions) <= set(self.repetitions.get(HINDSIGHT, ())):
            figures |= _columns(
                "gap", _saving_estimate(self._savings(HINDSIGHT, name, settings, repetitions))
            )
        figures["players"] = savings.shape[1]
        if figures["players"] > 1:
            across = measures.groupby("player").mean().assign(saving=counted(savings[..., 0]).mean(axis=0))
            for measure in ("saving", "area_gain", "final_auc"):
                figures |= _columns(f"{measure}_across_players", mean_estimate(across[measure].to_numpy()))
        return figures

    def _savings(self, name: str, over: str, settings: list[Setting], repetitions: list[int]) -> Floats:
        """Settings × players × (the repetitions as they are, then each resample of them)."""
        counts = np.vstack([np.ones(len(repetitions)), resample_counts(len(repetitions), CURVE_RESAMPLES)])
        savings = []
        for setting in settings:
            curves = counts @ self.curves(setting, name, repetitions)
            baseline = (
                curves if name == over else (counts @ self.curves(setting, over, repetitions)).mean(axis=0)
            )
            savings.append(cost_saving(curves, baseline))
        return np.array(savings)


def _saving_estimate(savings: Floats) -> Estimate:
    means = counted(savings).mean(axis=(0, 1))
    return percentile_estimate(float(means[0]), means[1:])


def _reached(savings: Floats) -> str:
    return "in time" if (savings >= 0).any() else "never" if np.isnan(savings).all() else "late"


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
