"""The measures of one episode, and the cost saving of one mean curve over another."""

from itertools import pairwise

import numpy as np

from alp_bench.storage.episodes import AUC_UNITS, StoredEpisode
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats
from alp_gym.support.money import from_nanos

BATCHES_TO_SETTLE = 3
SETTLED_SHARE = 0.75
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


def area(curve: np.ndarray, start: int = 0) -> float:
    """Under AUC against the share of the budget, from a grid point on. From 0, that is the mean AUC."""
    return float(np.trapezoid(curve[start:])) / (len(curve) - 1) / AUC_UNITS


def episode_measures(
    episode: StoredEpisode, terms: Terms, jumps: list[float], hindsight: StoredEpisode | None
) -> dict[str, float]:
    """`jumps` are the shares of the budget at which the market changes."""
    purchases = max(len(episode.levels), 1)
    paid = np.bincount(episode.levels, minlength=len(terms.sources)) / purchases
    measures = {
        "area": area(episode.curve),
        "final_auc": episode.curve[-1] / AUC_UNITS,
        "spent": from_nanos(int(episode.spent[-1])),
        **{name: total[-1] for name, total in episode.totals.items() if name != "spent"},
        "ms_per_decision": 1000 * episode.seconds_deciding / purchases,
        **{f"paid {source.name}": paid[level] for level, source in enumerate(terms.sources)},
        **dict.fromkeys(AGAINST_HINDSIGHT, np.nan),
    }
    return measures | (_against_hindsight(episode, hindsight, terms, jumps) if hindsight else {})


def _against_hindsight(
    episode: StoredEpisode, hindsight: StoredEpisode, terms: Terms, jumps: list[float]
) -> dict[str, float]:
    starts, best = episode.spent[:-1], hindsight.levels
    # Hindsight has no level for spends past its own end, as when it has used up the pool.
    best_batches = hindsight.purchases_by(starts)
    known = best_batches < len(best)
    measures = {}
    if known.any():
        measures["best_decisions"] = float(np.mean(episode.levels[known] == best[best_batches[known]]))
    if jumps:
        first_point = int(np.ceil(jumps[0] * (len(episode.curve) - 1)))
        measures["area_lost"] = area(hindsight.curve - episode.curve, first_point)

    edges = np.multiply([0, *jumps, 1], terms.budget_nanos)
    phases = np.split(episode.levels, np.searchsorted(starts, edges[1:-1]))
    delays = [
        _batches_to_move(after == best[first])
        for (before, after), first in zip(
            pairwise(phases), np.searchsorted(hindsight.spent, edges[1:-1]), strict=True
        )
        if first < len(best) and best[first] != best[first - 1] and not _has_settled(before == best[first])
    ]
    moves = [delay for delay in delays if delay is not None]
    if delays:
        measures["moved"] = len(moves) / len(delays)
    if moves:
        measures["batches_to_move"] = sum(moves) / len(moves)
    return measures


def _has_settled(is_at_level: np.ndarray) -> bool:
    """Judged on the later half of a phase, since random payments also give a short run sooner or later."""
    later = is_at_level[len(is_at_level) // 2 :]
    return bool(np.count_nonzero(later) >= SETTLED_SHARE * len(later) > 0)


def _batches_to_move(is_best: np.ndarray) -> int | None:
    """Batches before the first run at the best level, if the agent settles there."""
    if not _has_settled(is_best):
        return None
    runs = np.convolve(is_best, np.ones(BATCHES_TO_SETTLE, int))[BATCHES_TO_SETTLE - 1 :]
    return int(runs.argmax())
