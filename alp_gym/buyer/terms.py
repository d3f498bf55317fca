"""The terms of a labeling job: what may be paid, how much in all, and for how many labels at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from alp_gym.support.checks import number_between, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, to_dollars, to_micros

MAX_LEVELS = 100
MAX_LABELS_PER_ITEM = 99


@dataclass(frozen=True)
class Terms:
    """Amounts are in millionths of a dollar. Build one with `from_dollars`, which checks them."""

    payment_micros: tuple[int, ...]
    budget_micros: int
    batch_size: int = 10
    labels_per_item: int = 1
    fee: float = 0.0
    """What the platform adds to each payment, as a share of it."""

    @classmethod
    def from_dollars(
        cls,
        payments: Iterable[float],
        budget: float,
        batch_size: int = 10,
        labels_per_item: int = 1,
        fee: float = 0.0,
    ) -> Terms:
        if isinstance(payments, str) or not isinstance(payments, Iterable):
            raise InputError(f"payments must be a list of prices in dollars, not {payments!r}")
        micros = tuple(to_micros(payment, "a payment") for payment in payments)
        if not 2 <= len(micros) <= MAX_LEVELS:
            raise InputError(f"payments must hold 2 to {MAX_LEVELS} prices, not {len(micros)}")
        if len(set(micros)) < len(micros):
            repeated = format_dollars(to_dollars(max(micros, key=micros.count)))
            raise InputError(f"payments must all differ, but {repeated} is repeated")
        return cls(
            micros,
            to_micros(budget, "budget"),
            whole_number(batch_size, "batch_size", 1),
            whole_number(labels_per_item, "labels_per_item", 1, MAX_LABELS_PER_ITEM),
            number_between(fee, "fee", 0, 10),
        )

    @property
    def payments(self) -> tuple[float, ...]:
        return tuple(map(to_dollars, self.payment_micros))

    def answer_micros(self, level: int) -> int:
        """What one worker's answer costs, fee included."""
        return round(self.payment_micros[level] * (1 + self.fee))

    def batch_micros(self, level: int) -> int:
        return self.answer_micros(level) * self.labels_per_item * self.batch_size
