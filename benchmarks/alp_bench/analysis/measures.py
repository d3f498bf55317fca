"""The measures of one episode, and the cost saving of one mean curve over another."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from alp_bench.storage.episodes import AUC_UNITS, StoredEpisode, grid
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import format_dollars, from_nanos

BATCHES_TO_SETTLE = 3
MEANS = ("area", "final_auc", "spent", "labels", "ms_per_decision")
AGAINST_HINDSIGHT = ("best_decisions", "area_lost", "moved", "batches_to_move")


def cost_saving(curves: Floats, baseline_curves: Floats) -> Floats:
    """For mean curves along the last axis. Negative if the baseline's best AUC comes late, NaN if never."""
    reached = curves >= baseline_curves.max(axis=-1, keepdims=True)
    baseline_spend = baseline_curves.argmax(axis=-1)
    saving = (baseline_spend - reached.argmax(axis=-1)) / np.maximum(baseline_spend, 1)
    return np.where(reached.any(axis=-1), saving, np.nan)


def counted(savings: Floats) -> Floats:
    """A target that is reached late or never counts as no saving."""
    return np.fmax(savings, 0.0)


def area(curve: Floats, start: int = 0) -> float:
    """Under AUC against the share of the budget, from a grid point on. From 0, that is the mean AUC."""
    return float(np.trapezoid(curve[start:])) / (len(curve) - 1) / AUC_UNITS


def episode_measures(
    episode: StoredEpisode, terms: Terms, jumps: list[float], hindsight: StoredEpisode | None
) -> dict[str, float]:
    batches = len(episode.levels)
    paid = np.bincount(episode.levels, minlength=len(terms.payments)) / max(batches, 1)
    measures = {
        "area": area(episode.curve.astype(np.float64)),
        "final_auc": episode.curve[-1] / AUC_UNITS,
        "spent": from_nanos(int(episode.spent[-1])),
        "labels": episode.totals["labels"][-1],
        "ms_per_decision": 1000 * episode.seconds_deciding / max(batches, 1),
        **{
            f"paid {format_dollars(price)}": share for price, share in zip(terms.payments, paid, strict=False)
        },
        **dict.fromkeys(AGAINST_HINDSIGHT, np.nan),
    }
    return measures | (_against_hindsight(episode, hindsight, terms, jumps) if hindsight else {})


def _against_hindsight(
    episode: StoredEpisode, hindsight: StoredEpisode, terms: Terms, jumps: list[float]
) -> dict[str, float]:
    starts, best_starts = episode.spent[:-1], hindsight.spent
    # Hindsight has no level for spends past its own end, as when it has used up the pool.
    best_batches = np.searchsorted(best_starts, starts, side="right") - 1
    known = best_batches < len(hindsight.levels)
    measures = {}
    if known.any():
        measures["best_decisions"] = float(
            np.mean(episode.levels[known] == hindsight.levels[best_batches[known]])
        )
    jumps = [jump * terms.budget_nanos for jump in jumps]
    if jumps:
        gap = (hindsight.curve - episode.curve).astype(np.float64)
        measures["area_lost"] = area(gap, int(np.searchsorted(grid(terms), jumps[0])))

    delays = []
    for jump, end in pairwise([*jumps, terms.budget_nanos]):
        first = int(np.searchsorted(best_starts, jump))
        if first < len(hindsight.levels) and hindsight.levels[first] != hindsight.levels[first - 1]:
            is_best = episode.levels[(starts >= jump) & (starts < end)] == hindsight.levels[first]
            delays.append(_batches_to_settle(is_best))
    if delays:
        measures["moved"] = float(np.mean(~np.isnan(delays)))
    if not np.isnan(delays).all():
        measures["batches_to_move"] = float(np.nanmean(delays))
    return measures


def _batches_to_settle(is_best: np.ndarray) -> float:
    """Batches before the first run at the best level; NaN if there is none."""
    if not len(is_best):
        return np.nan
    runs = sliding_window_view(is_best, min(BATCHES_TO_SETTLE, len(is_best))).all(axis=1)
    return float(runs.argmax()) if runs.any() else np.nan
