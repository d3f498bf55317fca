"""When `alp-select` pays a better source to answer the same items as the one that it relies on."""

from collections.abc import Iterable

import numpy as np

from alp_agents.sourcing.worth import Worth
from alp_gym.buyer.requester import Requester

# Checks begin at this share of the budget, and later for a crowd the dearer it is.
FIRST_SHARE, DELAY_FOR_DEAREST = 0.03, 0.3
# A crowd's also wait until the spend would have bought this many, since its first labels gain more.
PRICES_BEFORE_CHECKS, PRICES_BEFORE_TRUSTED_CHECKS = 20, 45
MOST_SHARE_OF_SPEND = 0.2
MOST_PER_ROOT_OF_ANSWERS = 5
ANSWERS_TO_JUDGE = 40
CREDIBLE_SHARE_OF_SKILL = 0.6
DISPUTED_BELOW, ANSWERS_TO_SETTLE = -0.15, 12


def due_checker(requester: Requester, worth: Worth, source: int, others: Iterable[int]) -> int | None:
    """A trusted or dearer source whose turn it is to check this one."""
    panel, prices = requester.reading().panel, requester.payments
    if worth.trusted[source]:
        return None
    answers, is_dearer = panel.answer_counts, prices > prices[source]
    is_credible = (answers < ANSWERS_TO_JUDGE) | (
        worth.skills > CREDIBLE_SHARE_OF_SKILL * worth.skills[source]
    )
    can_check = worth.trusted | (is_dearer & panel.can_check & is_credible)
    if not (able := [other for other in others if can_check[other]]):
        return None
    # Where one source seems inverted it may be the others that are, and that cannot wait.
    arbiter = max(able, key=lambda other: (worth.trusted[other], prices[other]))
    if panel.steady.mean.min() < DISPUTED_BELOW and answers[arbiter] < ANSWERS_TO_SETTLE:
        return arbiter
    delay = DELAY_FOR_DEAREST * panel.source_ranks[source] * (not panel.source_is_fixed[source])
    if requester.share_spent < FIRST_SHARE + delay:
        return None
    # Checks tell most when one source makes them all.
    checker = max(able, key=lambda other: (worth.trusted[other], answers[other], -prices[other]))
    wait = PRICES_BEFORE_TRUSTED_CHECKS if worth.trusted[checker] else PRICES_BEFORE_CHECKS
    if not panel.source_is_fixed[source] and requester.spent < wait * prices[checker]:
        return None
    paid = requester.ledger.spent_by_source(requester.n_levels)[is_dearer].sum()
    is_short = answers[checker] < MOST_PER_ROOT_OF_ANSWERS * np.sqrt(answers[source])
    return checker if is_short and paid < MOST_SHARE_OF_SPEND * requester.spent_nanos else None
