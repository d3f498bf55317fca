"""The terms of a labeling job: who answers at what price, the budget, and how much is bought at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import NANOS_PER_MICRO, format_dollars, from_micros, from_nanos, to_micros

MAX_SOURCES = 100
MAX_ANSWERS = 99
ANSWERS_AT_A_PAYMENT = 5
STEPS_IN_BUDGET = 100
MOST_BATCHES_IN_BUDGET = 1000


@dataclass(frozen=True)
class Source:
    """Anyone who answers for a price: a crowd at one payment, a language model, an expert."""

    name: str
    price_nanos: int
    max_answers: int = 1
    """The most answers that it can give for one item."""
    trusted: bool = False
    """Whether its answers define what is true."""
    fee_nanos: int = 0
    """What a platform adds to the price of each answer."""

    @classmethod
    def at_payment(
        cls, price_nanos: int, max_answers: int = ANSWERS_AT_A_PAYMENT, fee_nanos: int = 0
    ) -> Source:
        """A payment level is a crowd that is named by its price."""
        return cls(format_dollars(from_nanos(price_nanos)), price_nanos, max_answers, fee_nanos=fee_nanos)

    @property
    def price(self) -> float:
        return from_nanos(self.price_nanos)

    @property
    def cost_nanos(self) -> int:
        return self.price_nanos + self.fee_nanos


@dataclass(frozen=True)
class Terms:
    """Amounts are in billionths of a dollar."""

    sources: tuple[Source, ...]
    budget_nanos: int
    batch_size: int = 10
    labels_per_item: int = 1
    """How many answers a request buys for each of its items."""
    n_classes: int = 2
    whole_batches: bool = True
    """Whether only whole batches of new items are for sale, as in `LabelMarket-v0`."""

    @classmethod
    def of_payments(
        cls, payments: Iterable[float], budget: float, batch_size: int = 10, labels_per_item: int = 1
    ) -> Terms:
        """From dollars, which are checked, and rounded to millionths."""
        if isinstance(payments, str) or not isinstance(payments, Iterable):
            raise InputError(f"payments must be a list of prices in dollars, not {payments!r}")
        micros = tuple(to_micros(payment, "a payment") for payment in payments)
        if not 2 <= len(micros) <= MAX_SOURCES:
            raise InputError(f"payments must hold 2 to {MAX_SOURCES} prices, not {len(micros)}")
        if len(set(micros)) < len(micros):
            repeated = format_dollars(from_micros(max(micros, key=micros.count)))
            raise InputError(f"payments must all differ, but {repeated} is repeated")
        labels_per_item = whole_number(labels_per_item, "labels_per_item", 1, MAX_ANSWERS)
        max_answers = max(labels_per_item, ANSWERS_AT_A_PAYMENT)
        return cls(
            tuple(Source.at_payment(price * NANOS_PER_MICRO, max_answers) for price in micros),
            to_micros(budget, "budget") * NANOS_PER_MICRO,
            whole_number(batch_size, "batch_size", 1),
            labels_per_item,
        )

    @property
    def payments(self) -> tuple[float, ...]:
        return tuple(source.price for source in self.sources)

    def item_nanos(self, source: int) -> int:
        """What a request costs for each of its items, fees included."""
        return self.sources[source].cost_nanos * self.labels_per_item

    def items_for(self, source: int, nanos: int) -> int:
        """How many items this much money asks the source about. A free source takes any number."""
        return nanos // cost if (cost := self.item_nanos(source)) else 2**62

    def batch_items(self, source: int) -> int:
        """What a payment agent buys at a time. A nearly free source's batches are larger, and so fewer."""
        if self.whole_batches:
            return self.batch_size
        return max(self.batch_size, self.items_for(source, self.budget_nanos // MOST_BATCHES_IN_BUDGET))

    def batch_nanos(self, source: int) -> int:
        return self.item_nanos(source) * self.batch_items(source)

    def step_items(self, source: int) -> int:
        """What an action of the environment buys."""
        if self.whole_batches:
            return self.batch_size
        return max(1, self.items_for(source, self.budget_nanos // STEPS_IN_BUDGET))

    @property
    def items_in_budget(self) -> int:
        """How many items the whole budget labels, in whole batches of the cheapest source."""
        return self.budget_nanos // min(map(self.batch_nanos, range(len(self.sources)))) * self.batch_size
