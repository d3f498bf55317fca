"""The tables that compare agents. A repetition's mean over the settings and training seeds is one sample."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from alp_bench.analysis import statistics
from alp_bench.analysis.measures import cost_saving, counted
from alp_bench.analysis.statistics import Estimate, mean_estimate, p_values
from alp_bench.planning.players import HINDSIGHT, UNIFORM
from alp_gym.items import Floats

if TYPE_CHECKING:
    from alp_bench.analysis.run import Run

LIMITS = {
    **dict.fromkeys(("area", "final_auc", "best_decisions", "moved", "saving"), (0, 1)),
    **dict.fromkeys(("spent", "labels", "answers", "ms_per_decision", "batches_to_move"), (0, np.inf)),
}
ALL = slice(None)


def summary(run: Run) -> pd.DataFrame:
    values = {name: _values(run, name) for name in run.repetitions}
    table = pd.DataFrame(
        {"dataset": setting.dataset, "market": setting.market, "agent": name}
        | _figures(run, values[name], slice(place, place + 1))
        for place, setting in enumerate(run.settings)
        for name in run.repetitions
    )
    table["p_worse"] = table.groupby("agent")["p_worse"].transform(lambda p: statistics.holm(p.to_numpy()))
    return table


def leaderboard(run: Run) -> pd.DataFrame:
    """Hindsight, and an agent with fewer repetitions than the others, come last and have no rank."""
    rows = []
    for name, count in run.repetitions.items():
        values, settings = _values(run, name), run.summary[run.summary["agent"] == name]
        row = {"agent": name} | _figures(run, values, ALL)
        del row["p_worse"], row["reached"]
        worst = settings.loc[settings["area_gain"].idxmin()]
        rows.append(
            row
            | _columns("score_iqm", statistics.interquartile_mean(values["score"]))
            | _improvement(run, name, run.baseline, count)
            | _columns("worst_area_gain", Estimate(*worst[["area_gain", "area_gain_low", "area_gain_high"]]))
            | {
                "worst_setting": f"{worst['dataset']}, {worst['market']}",
                "settings_behind": (settings["area_gain"] < 0).sum(),
                "settings_worse": (settings["area_gain_high"].dropna() < 0).sum(min_count=1),
                "settings_reached": (settings["reached"] != "never").sum(),
                "settings_without_saving": (settings["reached"] != "in time").sum(),
                "note": run.notes.get(name, ""),
            }
        )
    board = pd.DataFrame(rows)
    measure = "score" if run.has_scores else "area_gain"
    is_ranked = board["agent"].isin(run.full) & (board["agent"] != HINDSIGHT)
    board.insert(1, "rank", board[measure].where(is_ranked).rank(ascending=False, method="min"))
    return board.sort_values(["rank", "repetitions"], kind="stable", ignore_index=True)


def pairs(run: Run) -> pd.DataFrame:
    names = [name for name in run.leaderboard["agent"] if name != HINDSIGHT]
    rows = [pair(run, name, other) for name, other in itertools.permutations(names, 2)]
    return pd.DataFrame(rows, columns=None if rows else ["agent", "over"])


def pair(run: Run, name: str, other: str) -> dict[str, Any]:
    count = min(run.repetitions[name], run.repetitions[other])
    row: dict[str, Any] = {"agent": name, "over": other, "repetitions": count}
    areas = [run.measures(each, count)["area"] for each in (name, other)]
    for measure, (own, others) in {
        "score": [run.scores(each, count) for each in (name, other)],
        "area": areas,
    }.items():
        gains = _mean(own - others.mean(axis=1, keepdims=True), (0, 1))
        row |= _columns(f"{measure}_gain", mean_estimate(gains)) | {f"p_{measure}": p_values(gains).different}
    savings = _savings(run, name, other, np.ones((1, count)))
    return row | _improvement(run, name, other, count) | {"saving": counted(savings).mean()}


def _values(run: Run, name: str) -> dict[str, Floats]:
    """Settings × players × repetitions. For savings, the last axis has all of them and then each resample."""
    count = run.repetitions[name]
    own, baseline = run.measures(name, count), run.measures(run.baseline, count)
    weights = statistics.with_resamples(count)
    values = {"score": run.scores(name, count), "saving": _savings(run, name, run.baseline, weights)}
    values |= {
        f"{of}_gain": own[of] - baseline[of].mean(axis=1, keepdims=True) for of in ("area", "final_auc")
    }
    if run.repetitions.get(HINDSIGHT, 0) >= count:
        values["gap"] = _savings(run, HINDSIGHT, name, weights)
    return values | own


def _figures(run: Run, all_values: dict[str, Floats], settings: slice) -> dict[str, Any]:
    values = {measure: each[settings] for measure, each in all_values.items()}
    _, players, count = values["area"].shape
    figures: dict[str, Any] = {"repetitions": count}
    for measure, each in values.items():
        if measure in ("saving", "gap"):
            means = counted(each).mean(axis=(0, 1))
            figures |= _columns(measure, statistics.percentile_estimate(means[0], means[1:]))
        elif measure.startswith("paid "):
            figures[measure] = each.mean()
        else:
            figures |= _columns(measure, _limited(measure, mean_estimate(_mean(each, (0, 1)))))

    savings, gains = values["saving"][..., 0], values["area_gain"].mean(axis=(0, 1))
    published = [
        each.published_saving if run.baseline == UNIFORM else None for each in run.settings[settings]
    ]
    figures |= {
        "reached": "in time" if (savings >= 0).any() else "never" if np.isnan(savings).all() else "late",
        "paper_saving": np.array(published, np.float64).mean(),
        "p_area": p_values(gains).different,
        "p_worse": p_values(gains).lower,
        "p_area_bca": np.minimum(1, 2 * min(statistics.bca_p_values(gains))),
        "players": players,
    }
    if players > 1:
        values["saving"] = counted(values["saving"][..., :1])
        for measure in ("score", "saving", "area_gain", "final_auc"):
            across = _limited(measure, mean_estimate(_mean(values[measure], (0, 2))))
            figures |= _columns(f"{measure}_across_players", across)
    return figures


def _improvement(run: Run, name: str, other: str, count: int) -> dict[str, float]:
    """A setting's scale does not change which of two episodes is the better, so this needs no hindsight."""
    zero = run.measures(UNIFORM if UNIFORM in run.full else run.baseline, count)["area"].mean(
        axis=1, keepdims=True
    )
    own, others = (run.measures(each, count)["area"] - zero for each in (name, other))
    return _columns("improvement", statistics.probability_of_improvement(own, others))


def _savings(run: Run, name: str, over: str, weights: Floats) -> Floats:
    """Settings × players × the rows of `weights`, which say how often each repetition counts."""
    count, savings = weights.shape[1], []
    for setting in run.settings:
        curves = weights @ run.aucs(setting, name, count)
        baseline = curves if name == over else (weights @ run.aucs(setting, over, count)).mean(axis=0)
        savings.append(cost_saving(curves, baseline))
    return np.array(savings)


def _mean(values: Floats, axes: tuple[int, int]) -> Floats:
    """Of the values that are not NaN."""
    known = np.count_nonzero(values == values, axis=axes)
    return np.nansum(values, axis=axes) / np.where(known, known, np.nan)


def _limited(measure: str, estimate: Estimate) -> Estimate:
    return Estimate(*np.clip(estimate, *LIMITS[measure])) if measure in LIMITS else estimate


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
