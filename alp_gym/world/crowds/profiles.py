"""What a simulated source is like: as a user describes it, or drawn anew for each episode."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alp_gym.buyer.terms import ANSWERS_AT_A_PAYMENT, Source
from alp_gym.support.checks import number_between, one_of
from alp_gym.world.markets.drawn import DRIFT_CHANCE, JUMP_SHARES
from alp_gym.world.markets.schedule import Phase, PhasedMarket


@dataclass(frozen=True)
class Profile:
    """An answer is wrong where a sum of normal numbers is high. `hard` and `shared` share its variance."""

    kind: str
    accuracy: PhasedMarket
    hard: float = 0.0
    """From how hard the item is for everyone."""
    shared: float = 0.0
    """From the blind spots that all models share."""
    lean: float = 0.0
    """Added for items outside the favourite class."""
    favourite: int = 0
    workers: int = 1
    worker_spread: float = 0.0
    spammers: float = 0.0


def _steady(accuracy: float) -> PhasedMarket:
    return PhasedMarket((Phase(0.0, (accuracy,)),))


KINDS = {
    profile.kind: profile
    for profile in (
        Profile("crowd", _steady(0.8), hard=0.25, workers=30, worker_spread=0.5, spammers=0.1),
        Profile("model", _steady(0.8), hard=0.3, shared=0.5),
        Profile("expert", _steady(0.97), hard=0.3),
        Profile("constant", _steady(0.0)),
        Profile("one-sided", _steady(0.75), lean=6.0),
        Profile("inverted", _steady(0.2)),
    )
}
KIND_ODDS = {"crowd": 0.4, "model": 0.4, "constant": 0.05, "one-sided": 0.1, "inverted": 0.05}
# Dollars an answer, for a budget of $150. Other budgets scale them.
USUAL_BUDGET_NANOS = 150 * 10**9
PRICES = {"crowd": (0.02, 0.25), "model": (1e-5, 5e-3), "expert": (0.25, 1.5)}
OTHER_PRICES = (1e-3, 0.05)
# From chance to perfect.
SKILLS = {"crowd": (0.3, 0.95), "model": (0.05, 0.9), "expert": (0.88, 0.99), "one-sided": (0.3, 0.8)}
TRUSTED_CHANCE = 0.6
CHANGE_CHANCE = {"crowd": 0.5, "model": 0.15}


def described_profile(source: Source, kind: Any, accuracy: Any) -> Profile:
    """From the columns `kind` and `accuracy` of a table of sources. Either may be None."""
    if kind is None:
        kind = "expert" if source.trusted else "crowd" if source.max_answers > 1 else "model"
    profile = KINDS[one_of(kind, f"kind of the source {source.name!r}", KINDS)]
    if accuracy is None:
        return replace(profile, accuracy=_steady(1.0)) if source.trusted else profile
    return replace(
        profile, accuracy=_steady(number_between(accuracy, f"the accuracy of {source.name!r}", 0, 1))
    )


def draw_sources(
    count: int, n_classes: int, budget_nanos: int, rng: np.random.Generator
) -> list[tuple[Source, Profile]]:
    """One expert among crowds, models and broken sources, in any order, under names that tell nothing."""
    others = rng.choice(list(KIND_ODDS), count - 1, p=list(KIND_ODDS.values())).tolist()
    drawn = []
    for number, kind in enumerate(rng.permutation(["expert", *others]).tolist(), 1):
        price = np.exp(rng.uniform(*np.log(PRICES.get(kind, OTHER_PRICES)))) * 1e9
        price_nanos = round(float(f"{price * budget_nanos / USUAL_BUDGET_NANOS:.2g}"))
        trusted = kind == "expert" and bool(rng.random() < TRUSTED_CHANCE)
        repeats = kind == "crowd" or (kind not in PRICES and rng.random() < 0.5)
        source = Source(f"source {number}", price_nanos, ANSWERS_AT_A_PAYMENT if repeats else 1, trusted)
        drawn.append(
            (
                source,
                described_profile(source, kind, None) if trusted else _draw_profile(kind, n_classes, rng),
            )
        )
    return drawn


def _draw_profile(kind: str, n_classes: int, rng: np.random.Generator) -> Profile:
    def accuracy() -> tuple[float]:
        if kind not in SKILLS:
            return (round(rng.uniform(0.1, 0.7) / n_classes, 6),)
        return (round(1 - (1 - rng.uniform(*SKILLS[kind])) * (1 - 1 / n_classes), 6),)

    starts, drift = [0.0], bool(rng.random() < DRIFT_CHANCE)
    if rng.random() < CHANGE_CHANCE.get(kind, 0):
        starts += [1.0] if drift else np.sort(rng.uniform(*JUMP_SHARES, rng.integers(1, 3))).tolist()
    changes: dict[str, Any] = {
        "accuracy": PhasedMarket(tuple(Phase(start, accuracy(), drift) for start in starts)),
        "favourite": int(rng.integers(n_classes)),
    }
    if kind in ("crowd", "model"):
        changes |= {"hard": rng.uniform(0.05, 0.45), "lean": rng.exponential(0.8)}
    if kind == "crowd":
        changes |= {
            "workers": int(rng.integers(10, 60)),
            "worker_spread": rng.uniform(0.2, 0.9),
            "spammers": rng.uniform(0, 0.2),
        }
    if kind == "model":
        changes["shared"] = rng.uniform(0.3, 1) * (1 - changes["hard"])
    return replace(KINDS[kind], **changes)
