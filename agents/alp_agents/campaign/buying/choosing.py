"""Asking the agent what to buy, and fitting its request to a round."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from alp_agents.base import Agent
from alp_agents.campaign.buying import schedule
from alp_agents.campaign.buying.offers import is_market, open_items
from alp_agents.campaign.buying.view import View
from alp_agents.campaign.storage.accounts import Accounts
from alp_agents.campaign.storage.database import Database
from alp_agents.payment.base import PaymentAgent
from alp_agents.sourcing.base import SourcingAgent
from alp_gym.buyer.ledger import Request, distinct
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import RULES, as_request, doubtful_items, uncertain_items
from alp_gym.items import Rows
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError

NEARLY_FREE = 0.01
"""A model that labels the whole pool for this share of the budget does so in one round."""


class Choice(NamedTuple):
    source: int
    items: Rows
    reason: str


def picks_items(agent: Agent) -> bool:
    return not _only_chooses(agent) or agent.fusion not in (None, "majority")


def choose(
    database: Database, accounts: Accounts, automatic: Collection[int] = (), view: View | None = None
) -> Choice | None:
    """None where the agent keeps the rest of the money. `automatic` sources need no person.

    A `view` that the caller has made with the defaults saves fitting it again.
    """
    agent = accounts.setup.make_agent()
    fusion = agent.fusion or ("majority" if is_market(accounts) else "alp")
    has_waiting = (open_items(accounts) != open_items(accounts, second_chances=False)).any()
    for second_chances in (False, True)[: 1 + has_waiting]:
        if view is None or second_chances or fusion != "alp":
            view = View(database, accounts, fusion, second_chances)
        requester = view.requester
        if isinstance(agent, SourcingAgent):
            agent.step_nanos = _step_nanos(view)
        can_buy = requester.can_buy() if accounts.setup.picks_items else requester.affordable().any()
        if can_buy and not agent.stops(requester):
            source, rows, reason = (
                _by_action(agent, view) if _only_chooses(agent) else _by_request(agent, view, automatic)
            )
            return Choice(source, view.numbers[rows], reason)
    return None


def _only_chooses(agent: Agent) -> bool:
    return isinstance(agent, PaymentAgent) or type(agent).request is Agent.request


def _rounds_done(accounts: Accounts) -> int:
    return len(accounts.round_sizes) - accounts.setup.rounds_rewound


def _by_action(agent: Agent, view: View) -> Choice:
    """An action names a source and a rule for the items, and leaves their number to us."""
    requester, accounts = view.requester, view.accounts
    action = whole_number(
        agent.choose(requester), "the agent's choice", 0, len(RULES) * requester.n_levels - 1
    )
    rule, source = divmod(action, requester.n_levels)
    unlabeled = np.flatnonzero(requester.open_to(source) & requester.is_unlabeled())
    is_new = rule == 0 and len(unlabeled) > 0
    in_reach = min(requester.items_in_reach(source), accounts.items_left if is_new else len(requester.items))
    last_sizes = accounts.batches["items"][
        accounts.batches["returned"] + accounts.batches["awaited"] > 0
    ].loc[1:]
    size = accounts.setup.batch_size or schedule.batch_size(
        _rounds_done(accounts) + int((accounts.batches["kind"] == "automatic").sum()),
        in_reach,
        int(last_sizes.iloc[-1]) if len(last_sizes) else 0,
        int(np.count_nonzero(requester.asked()[source])),
    )
    size = min(size, in_reach)
    rows = unlabeled[:size] if is_new else list(RULES.values())[rule](requester, source, size)
    if not len(rows):
        raise InputError(f"{type(agent).__name__} chose the action {action}, which can buy nothing now")
    return Choice(source, rows, agent.explain(requester))


def _step_nanos(view: View) -> int:
    accounts, requester = view.accounts, view.requester
    is_unsettled = requester.is_unlabeled() | requester.is_in_doubt()
    all_items = max(
        accounts.item_nanos(source) * view.shares[requester.open_to(source) & is_unsettled].sum()
        for source in range(requester.n_levels)
    )
    share = schedule.next_share(_rounds_done(accounts), schedule.SOURCING_ROUNDS)
    # Rounds that need no person do not move the schedule on, so they grow with their own spend.
    automatic = accounts.batches["cost_nanos"][accounts.batches["kind"] == "automatic"].sum()
    return int(max(min(accounts.nanos_left, all_items) * share, (schedule.GROWTH - 1) * automatic, 1))


def _by_request(agent: Agent, view: View, automatic: Collection[int]) -> Choice:
    requester, accounts = view.requester, view.accounts
    source, rows = _request(agent, requester)
    reason, size = agent.explain(requester), accounts.setup.batch_size
    least = schedule.SMALLEST_BATCH if source in automatic else _least_items(view, source)
    size = min(size or max(len(rows), least), requester.items_in_reach(source))
    if isinstance(agent, SourcingAgent) and size != len(rows):
        agent.step_nanos = size * accounts.item_nanos(source) or agent.step_nanos
        if not agent.stops(requester) and (resized := _request(agent, requester)).source == source:
            rows, reason = resized.items, agent.explain(requester)
    for select in (uncertain_items, doubtful_items):
        if len(rows) < size:
            rows = distinct(np.append(rows, select(requester, source, size)))
    return Choice(source, rows[:size], reason)


def _request(agent: Agent, requester: Requester) -> Request:
    request = as_request(requester, Request(*agent.request(requester)))
    assert request is not None
    return request


def _least_items(view: View, source: int) -> int:
    """That are worth a person's trip to the platform."""
    accounts, terms = view.accounts, view.accounts.sources[source]
    whole_pool = accounts.item_nanos(source) * accounts.n_items
    if (
        terms.max_answers == 1
        and not terms.trusted
        and 0 < whole_pool <= NEARLY_FREE * accounts.setup.budget_nanos
    ):
        return accounts.n_items
    if _rounds_done(accounts) >= schedule.SOURCING_ROUNDS and whole_pool:
        return accounts.n_items
    return schedule.SMALLEST_BATCH
