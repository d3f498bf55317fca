"""A market: the chance that a label is right, by payment level and by share of the budget spent."""

import bisect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from alp_gym.items import Floats
from alp_gym.support.checks import number_between


class Market(ABC):
    @abstractmethod
    def quality(self, share_spent: float) -> Floats:
        """Each level's quality for a batch bought when this share of the budget is gone."""

    @abstractmethod
    def spec(self) -> Any:
        """A value for `market=` that replays this very market under any seed."""

    def jumps(self) -> list[float]:
        """The shares of the budget at which quality is known to change at once."""
        return []


@dataclass(frozen=True)
class Phase:
    start: float
    quality: tuple[float, ...]
    drift: bool = False
    """Whether quality moves in a straight line to the next phase's, instead of jumping there."""


@dataclass(frozen=True)
class PhasedMarket(Market):
    phases: tuple[Phase, ...]

    def quality(self, share_spent: float) -> Floats:
        index = bisect.bisect_right(self.phases, share_spent, key=lambda phase: phase.start) - 1
        phase = self.phases[index]
        quality = np.array(phase.quality)
        if phase.drift and index + 1 < len(self.phases):
            following = self.phases[index + 1]
            progress = (share_spent - phase.start) / (following.start - phase.start)
            quality += progress * (following.quality - quality)
        return quality

    def spec(self) -> list[dict[str, Any]]:
        return [{"from": p.start, "quality": list(p.quality), "drift": p.drift} for p in self.phases]

    def jumps(self) -> list[float]:
        pairs = zip(self.phases, self.phases[1:], strict=False)
        return [following.start for phase, following in pairs if not phase.drift]


@dataclass(frozen=True)
class FunctionMarket(Market):
    """A user's function of (payment in dollars, share of the budget spent)."""

    function: Callable[[float, float], float]
    payments: Sequence[float]

    def quality(self, share_spent: float) -> Floats:
        return np.array(
            [
                number_between(
                    self.function(payment, share_spent), f"market({payment:g}, {share_spent:g})", 0, 1
                )
                for payment in self.payments
            ]
        )

    def spec(self) -> Callable[[float, float], float]:
        return self.function
