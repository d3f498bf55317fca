"""`alp-select`: buys the answers that remove the most doubt for the money. See docs/alp-select.md."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alp_agents.sourcing.base import Plan, SourcingAgent
from alp_agents.sourcing.checking import due_checker
from alp_agents.sourcing.worth import Worth
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import highest
from alp_gym.items import Rows
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars

USELESS_FROM = 0.8
TRIAL_ANSWERS, TRIAL_GROWTH = 20, 3
NEARLY_FREE_SHARE = 0.0005
FREE_PRICE_SHARE = 1e-7

OPENING_LABELS_PER_CLASS = 6
# The labels are counted as if every class had as few as the rarest.
LEAST_RANDOM_SHARE, LABELS_TO_HALF_RANDOM = 0.05, 45
LUCK = 0.25
# The share of a purchase that goes to labeled items at random, where one source is compared with another.
TRUSTED_OVERLAP, OVERLAP_PER_SD, CHECKERS_OVERLAP = 0.05, 0.15, 0.6
CONTESTED_BELOW, MOST_CONTESTED = 0.3, 0.5


class Offer(NamedTuple):
    """What the next purchase from one source would be."""

    size: int
    eligible: NDArray[np.bool_]
    worth_per_nano: float


class AlpSelect(SourcingAgent):
    """Each option turns one part off, to show what that part is worth."""

    version = 2
    fusion = "alp"

    def __init__(
        self,
        seed: int = 0,
        choose_source: bool = True,
        choose_items: bool = True,
        second_opinions: bool = True,
    ) -> None:
        super().__init__(seed)
        self.choose_source, self.choose_items, self.second_opinions = (
            choose_source,
            choose_items,
            second_opinions,
        )
        if wrong := [
            value for value in (choose_source, choose_items, second_opinions) if value not in (True, False)
        ]:
            raise InputError(f"the options of alp-select are True or False, not {wrong[0]!r}")

    def plan(self, requester: Requester) -> Plan | None:
        worth, rng = Worth(requester), self.rng(requester)
        offers = {
            source: offer
            for source in range(requester.n_levels)
            if (offer := self._offer(requester, worth, source))
        }
        offers = _without_useless(requester, worth, offers) if self.choose_source else offers
        if not offers:
            return None
        source, checker = max(offers, key=lambda each: offers[each].worth_per_nano), None
        doubt_of_skill = requester.reading().panel.now.sd[source]
        overlap = TRUSTED_OVERLAP if worth.trusted[source] else OVERLAP_PER_SD * doubt_of_skill
        reason = "should remove the most doubt for the money"
        if not self.choose_source:
            source, reason = list(offers)[rng.integers(len(offers))], "was drawn at random"
        elif self.second_opinions and (checker := due_checker(requester, worth, source, offers)) is not None:
            reason = (
                f"is to check {requester.sources[source].name}, whose own answers cannot show its mistakes"
            )
            source, overlap = checker, CHECKERS_OVERLAP
        items = self._items(requester, worth, source, offers[source], overlap, checker is not None, rng)
        return Plan(source, items, _sentence(requester, source, items, reason))

    def _offer(self, requester: Requester, worth: Worth, source: int) -> Offer | None:
        terms = requester.terms
        eligible = requester.open_to(source) & (
            requester.is_unlabeled() | (requester.is_in_doubt() & self.second_opinions)
        )
        size = min(self.count(requester, source), int(np.count_nonzero(eligible)))
        if not worth.trusted[source]:
            # A source has to prove itself on a small batch, unless a large one costs next to nothing.
            proof = requester.reading().panel.answer_counts[source] * (1 - worth.was_useless[source])
            proved = TRIAL_ANSWERS + TRIAL_GROWTH * proof
            size = min(
                size, max(int(proved), terms.items_for(source, int(NEARLY_FREE_SHARE * terms.budget_nanos)))
            )
        if not size:
            return None
        best = np.partition(worth.of(source)[eligible], -size)[-size:]
        return Offer(
            size, eligible, best.mean() / (terms.item_nanos(source) + FREE_PRICE_SHARE * terms.budget_nanos)
        )

    def _items(
        self,
        requester: Requester,
        worth: Worth,
        source: int,
        offer: Offer,
        overlap: float,
        is_check: bool,
        rng: np.random.Generator,
    ) -> Rows:
        """Contested items, labeled ones at random, new ones at random, and then the worthiest."""
        unlabeled, luck = requester.is_unlabeled(), rng.gumbel(size=len(requester.items))
        # Checks fall evenly on the classes, or a rare one would go unchecked.
        rarity, labels = np.zeros(len(luck)), requester.labels
        counts = np.bincount(labels, minlength=requester.n_classes)
        rarity[requester.rows] = -np.log(counts[labels] + 0.01 * len(labels))
        even_labels = requester.n_classes * max(int(counts.min()), 0.01 * len(labels))
        random_share = max(LEAST_RANDOM_SHARE, LABELS_TO_HALF_RANDOM / (LABELS_TO_HALF_RANDOM + even_labels))
        if len(labels) < OPENING_LABELS_PER_CLASS * requester.n_classes or not self.choose_items:
            random_share = 1
        worths = np.log(worth.of(source) + 1e-30) * self.choose_items + LUCK * luck
        parts = (
            *([(MOST_CONTESTED, luck, _contested(requester, source))] if is_check else []),
            (overlap * self.second_opinions, luck + rarity, requester.open_to(source) & ~unlabeled),
            # The pool is shuffled, so its next items are random ones.
            (random_share, np.zeros(len(luck)), offer.eligible & unlabeled),
            (1, worths, offer.eligible.copy()),
        )
        items = np.empty(0, np.int64)
        for share, merits, allowed in parts:
            allowed[items] = False
            if count := min(int(share * offer.size + rng.random()), offer.size - len(items)):
                items = np.append(items, highest(merits, allowed, count))
        return items


def _contested(requester: Requester, source: int) -> NDArray[np.bool_]:
    """Where the anchor's one answer goes against all else, only its second can tell who slipped."""
    reading, contested = requester.reading(), np.zeros(len(requester.items), bool)
    if reading.anchor == source:
        panel, own = reading.panel, reading.panel.sources == source
        believed = reading.unanchored[panel.positions[own], panel.labels[own]]
        contested[panel.items[own]] = believed < CONTESTED_BELOW
    return contested & requester.open_to(source) & (requester.asked()[source] == 1)


def _without_useless(requester: Requester, worth: Worth, offers: dict[int, Offer]) -> dict[int, Offer]:
    """Where all that are left look useless, it takes a trusted source or a crowd to show that they are."""
    useful = {
        source: offer for source, offer in offers.items() if worth.chance_useless[source] < USELESS_FROM
    }
    panel = requester.reading().panel
    has_proof = len(panel.settled) or np.any(
        ~panel.source_is_fixed & (panel.answer_counts > 0) & (panel.latest.mean > 0.5)
    )
    if useful or has_proof or not offers:
        return useful
    dearest = max(offers, key=lambda source: requester.payments[source])
    return {dearest: offers[dearest]} if requester.payments[dearest] == requester.payments.max() else {}


def _sentence(requester: Requester, source: int, items: Rows, reason: str) -> str:
    new, chosen = np.count_nonzero(requester.is_unlabeled()[items]), requester.sources[source]
    kinds = [
        f"{count:,} {kind}" for count, kind in ((new, "new"), (len(items) - new, "already answered")) if count
    ]
    panel = requester.reading().panel
    if chosen.trusted:
        known = "it is trusted"
    elif not panel.answer_counts[source]:
        known = "it has not been tried yet"
    else:
        known = (
            f"its {panel.answer_counts[source]:,} answers so far suggest a skill of "
            f"{panel.latest.mean[source]:.2f}, where guessing is 0 and perfect is 1"
        )
    price = format_dollars(chosen.price)
    name = f"Paying {price}" if chosen.name == price else f"Asking {chosen.name}, at {price},"
    return f"{name} for {' and '.join(kinds)} item{'s' * (len(items) != 1)} {reason}; {known}."
