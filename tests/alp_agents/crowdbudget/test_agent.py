import numpy as np
import pytest

from alp_agents import make_agent
from alp_agents.crowdbudget import allocate
from alp_gym.buyer.ledger import Answers
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms
from alp_gym.support.errors import InputError


def new_requester(payments=(0.02, 0.14, 0.25), budget=150, pool=10_000):
    # The agent has no use for features or a model, so a range stands for the items.
    return Requester(range(pool), Terms.of_payments(payments, budget), None)


def buy(requester, level, size=10):
    rows = requester.n_labels + np.arange(size)
    requester.record(level, Answers(rows, rows % 2), size * requester.terms.item_nanos(level))


def play(requester):
    agent = make_agent("crowdbudget")
    while requester.affordable().any():
        level = agent.choose(requester)
        assert requester.affordable()[level]
        buy(requester, level)
    return requester.labels_per_level() // 10


@pytest.mark.parametrize("payments", [(0.02, 0.14, 0.25), (0.1, 0.2), (0.05, 0.06, 0.1, 0.3, 9)])
def test_it_buys_the_plan_and_then_whatever_still_fits(payments):
    costs = np.array(payments) * 10
    plan, bought = allocate(costs, 150), play(new_requester(payments))
    assert (bought >= plan).all()
    assert 150 - costs.min() < bought @ costs <= 150 + 1e-9


def test_the_order_of_payments_does_not_matter():
    assert play(new_requester((0.25, 0.14, 0.02))).tolist() == play(new_requester()).tolist()[::-1]


@pytest.mark.parametrize("pool", [500, 1500, 3220])
def test_a_small_pool_gets_the_plan_scaled_down(pool):
    plan = allocate([0.2, 1.4, 2.5], 150)
    assert play(new_requester(pool=pool)) == pytest.approx(plan / plan.sum() * pool / 10, abs=1)


def test_a_warm_start_counts_towards_the_plan():
    requester = new_requester()
    for level in [0, 1, 2] * 3:
        buy(requester, level)
    assert play(requester).tolist() == play(new_requester()).tolist()


def test_it_counts_labels_where_batches_vary_and_needs_only_the_ledger():
    requester, agent = new_requester((0.1, 0.2), budget=1000), make_agent("crowdbudget")
    for _ in range(100):
        level = agent.choose(requester)
        buy(requester, level, size=[3, 12][level])
    assert requester.labels_per_level() / requester.n_labels == pytest.approx([0.8, 0.2], abs=0.03)
    rebuilt = new_requester((0.1, 0.2), budget=1000)
    for number in range(100):
        rebuilt.record(*requester.ledger.purchase(number))
    assert make_agent("crowdbudget").choose(rebuilt) == agent.choose(requester)


def test_it_explains_its_choice_and_refuses_when_nothing_is_affordable():
    agent = make_agent("crowdbudget")
    assert "97.5% of the labels at $0.02" in agent.explain(new_requester())  # 614 of 614 + 13 + 3
    with pytest.raises(InputError, match="no batch is affordable"):
        agent.choose(new_requester(pool=5))
