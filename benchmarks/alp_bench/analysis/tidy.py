"""The tables with one observation a row, for a user's own analysis."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from alp_bench.analysis.statistics import mean_estimate
from alp_bench.planning.setting import Setting
from alp_bench.storage.episodes import AUC_UNITS, StoredEpisode, grid
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_DOLLAR, format_dollars, from_nanos

if TYPE_CHECKING:
    from alp_bench.analysis.run import Run

USUAL_SPENDS = ("10%", "25%", "50%", "100%")
Columns = dict[str, Any]


def episodes(run: Run) -> pd.DataFrame:
    values = {
        name: {"score": run.scores(name, n)} | run.measures(name, n) for name, n in run.repetitions.items()
    }
    measures = {
        measure: np.concatenate(
            [row[measure][place].ravel() for place in range(len(run.settings)) for row in values.values()]
        )
        for measure in values[run.baseline]
    }
    counts = {name: np.int64 for name in ("labels", "answers") if name in measures}
    return _episode_names(run).assign(**measures).astype(counts)


def curves(run: Run) -> pd.DataFrame:
    grids = {setting: grid(setting.terms) for setting in run.settings}

    def columns(setting: Setting, _: int, episode: StoredEpisode) -> Columns:
        labels = episode.totals["labels"][episode.purchases_by(grids[setting])]
        return {
            "spend": grids[setting] / NANOS_PER_DOLLAR,
            "auc": episode.curve / AUC_UNITS,
            "labels": labels,
        }

    return _stacked(run, columns)


def actions(run: Run) -> pd.DataFrame:
    def columns(setting: Setting, repetition: int, episode: StoredEpisode) -> Columns:
        offers, levels = setting.offers(repetition, episode), episode.levels
        return {
            "step": np.arange(len(levels)),
            "level": levels.astype(np.int64),
            "source": np.array(offers.names, object)[levels],
            "price": np.array(offers.prices)[levels],
            "quality": true_quality(setting, repetition, episode),
            "cost": np.diff(episode.spent) / NANOS_PER_DOLLAR,
            "spent": episode.spent[1:] / NANOS_PER_DOLLAR,
            **{name: np.diff(total) for name, total in episode.totals.items() if name != "spent"},
        }

    return _stacked(run, columns).astype({"source": "category"})


def true_quality(setting: Setting, repetition: int, episode: StoredEpisode) -> Any:
    """Of each purchase's source, at about the time of that purchase."""
    qualities = setting.offers(repetition, episode).quality_at(
        episode.spent[:-1] / setting.terms.budget_nanos
    )
    return qualities[np.arange(len(episode.levels)), episode.levels]


def auc_at(run: Run, spends: Iterable[float | str] | str | None) -> pd.DataFrame:
    points = grid_points(spends, run.settings)
    rows = []
    for setting in run.settings:
        dollars = grid(setting.terms) / NANOS_PER_DOLLAR
        for name in run.repetitions:
            aucs = run.aucs(setting, name).mean(axis=0) / AUC_UNITS
            for at, point in points[setting].items():
                estimate = np.clip(mean_estimate(aucs[:, point]), 0, 1)
                rows.append((setting.dataset, setting.market, name, len(aucs), at, dollars[point], *estimate))
    names = ["dataset", "market", "agent", "repetitions", "at", "spend", "auc", "auc_low", "auc_high"]
    return pd.DataFrame(rows, columns=names)


def grid_points(
    spends: Iterable[float | str] | str | None, settings: list[Setting]
) -> dict[Setting, dict[str, int]]:
    """For each spend, by its name, the last point of each setting's grid that does not pass it."""
    given = (
        spends.split(",") if isinstance(spends, str) else np.ravel(np.array(spends or USUAL_SPENDS, object))
    )
    largest = from_nanos(max(setting.terms.budget_nanos for setting in settings))
    points: dict[Setting, dict[str, int]] = {setting: {} for setting in settings}
    for spend in given:
        text = str(spend).strip()
        is_share = text.endswith("%")
        amount = float(pd.to_numeric(text.removesuffix("%").removeprefix("$"), errors="coerce"))
        if not 0 <= amount <= (100 if is_share else largest):
            raise InputError(
                f"a spend must be from $0 to the budget of {format_dollars(largest)}, "
                f"or a share of it such as 25%, not {text!r}"
            )
        for setting in settings:
            nanos = round(amount * (setting.terms.budget_nanos / 100 if is_share else NANOS_PER_DOLLAR))
            point = int(np.searchsorted(grid(setting.terms), nanos, side="right")) - 1
            points[setting][f"{amount:g}%" if is_share else format_dollars(amount)] = point
    return points


def _each_episode(run: Run) -> list[tuple[Setting, str, int, int, StoredEpisode]]:
    return [
        (setting, name, player, repetition, episode)
        for setting in run.settings
        for name in run.repetitions
        for player, stored in enumerate(run.stored(setting, name))
        for repetition, episode in enumerate(stored)
    ]


def _episode_names(run: Run) -> pd.DataFrame:
    rows = [
        (setting.dataset, setting.market, name, player, repetition, setting.first_seed + repetition)
        for setting, name, player, repetition, _ in _each_episode(run)
    ]
    return pd.DataFrame(rows, columns=["dataset", "market", "agent", "player", "repetition", "seed"])


def _stacked(run: Run, columns: Callable[[Setting, int, StoredEpisode], Columns]) -> pd.DataFrame:
    parts = [
        columns(setting, repetition, episode) for setting, _, _, repetition, episode in _each_episode(run)
    ]
    names = (
        _episode_names(run)
        .drop(columns="seed")
        .astype(dict.fromkeys(("dataset", "market", "agent"), "category"))
    )
    names = names.loc[names.index.repeat([len(next(iter(part.values()))) for part in parts])]
    stacked = {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}
    return names.reset_index(drop=True).assign(**stacked)
