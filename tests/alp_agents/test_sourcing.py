"""`alp-select` and its peers."""

import gymnasium as gym
import numpy as np
import pytest

from alp_agents import SOURCING_AGENTS, make_agent
from alp_agents.episode import Decisions, play, reset_options
from alp_agents.sourcing.hope import hoped_skills
from alp_gym import ENV_ID, SOURCES_ENV_ID, InputError
from alp_gym.buyer.ledger import Request

CROWD = {"source": "crowd", "price": 0.05, "kind": "crowd", "accuracy": 0.9, "max_answers": 5}
MODEL = {"source": "model", "price": 0.0001, "kind": "model", "accuracy": 0.8}
EXPERT = {"source": "expert", "price": 0.5, "trusted": True}


def make(*sources, **keywords):
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    small = rng.normal(size=(600, 4)) + labels[:, None], labels
    keywords = {"dataset": small, "budget": 20, "learner_options": {"trees": 20}} | keywords
    return gym.make(SOURCES_ENV_ID, sources=list(sources), **keywords)


def played(name, *sources, seed=0, options=(), **keywords):
    env, agent = make(*sources, **keywords), make_agent(name, **dict(options))
    agent.step_nanos = env.unwrapped.scenario.terms.budget_nanos // 30
    return play(env, agent, seed), env.unwrapped.requester


@pytest.mark.parametrize("name", SOURCING_AGENTS)
def test_a_request_is_affordable_explained_and_follows_from_the_ledger(name):
    env, agent = make(MODEL, CROWD, EXPERT, budget=6), make_agent(name, seed=1)
    agent.step_nanos = 5 * 10**8
    env.reset(seed=0, options=reset_options(env, agent))
    requester, requests = env.unwrapped.requester, []
    for request in Decisions(agent, requester):
        assert (
            agent.explain(requester).endswith(".") and env.unwrapped.action_masks()[agent.choose(requester)]
        )
        requests.append(request)
        env.step(request)
    assert 2 < requester.spent <= 6
    for earlier, request in zip(requester.history(), requests, strict=True):
        fresh = make_agent(name, seed=1)
        fresh.step_nanos = agent.step_nanos
        np.testing.assert_equal(fresh.request(earlier), request)


@pytest.mark.parametrize("name", SOURCING_AGENTS)
def test_the_payment_environment_is_refused(name):
    with pytest.raises(InputError, match=r"plays (only in )?LabelSources-v0"):
        play(gym.make(ENV_ID), make_agent(name), 0)


@pytest.mark.parametrize("seed", range(3))
def test_next_to_nothing_goes_to_a_constant_source(seed):
    constant = {"source": "constant", "price": 0.02, "kind": "constant", "max_answers": 5}
    env = make(constant, CROWD, dataset="spam", budget=50)
    episode, requester = play(env, make_agent("alp-select"), seed), env.unwrapped.requester
    assert requester.ledger.spent_by_source(2)[0] < 0.1 * requester.spent_nanos
    assert episode.auc[-1] > 0.94


def test_the_expert_checks_the_model_and_the_sentence_says_so():
    env, agent = make(MODEL, EXPERT, dataset="spam", budget=50), make_agent("alp-select")
    env.reset(seed=0)
    env.step(Request(0, np.arange(3000)))
    requester = env.unwrapped.requester
    for _ in range(30):
        env.step(agent.request(requester))
    assert requester.estimates().sources.loc["model", "checks"] >= 10
    assert agent.explain(requester).startswith("Asking expert, at $0.50,")


def test_each_part_can_be_turned_off():
    _, whole = played("alp-select", CROWD | {"accuracy": 0.75})
    assert len(whole.ledger) > whole.n_labels
    _, once = played("alp-select", CROWD | {"accuracy": 0.75}, options={"second_opinions": False})
    assert len(once.ledger) == once.n_labels
    options = {"second_opinions": False, "choose_items": False}
    _, in_order = played("alp-select", CROWD, options=options)
    assert in_order.rows.tolist() == list(range(400))
    with pytest.raises(InputError, match="True or False, not 'no'"):
        make_agent("alp-select", choose_items="no")


def test_choosing_items_beats_taking_them_in_order():
    def area(name):
        episodes = (played(name, EXPERT, seed=seed, dataset="mushroom", budget=75)[0] for seed in range(4))
        return np.mean([episode.auc[-15:] for episode in episodes])

    assert min(area("alp-select"), area("uncertainty")) > area("single-source")


def test_activelab_asks_the_expert_about_cleanlabs_lowest_scores():
    from cleanlab.multiannotator import get_active_learning_scores

    env, agent = make(MODEL, EXPERT), make_agent("activelab")
    env.reset(seed=0, options=reset_options(env, agent))
    requester = env.unwrapped.requester
    while (request := agent.request(requester)).source == 0:
        env.step(request)
    assert requester.pool_left == 0
    scores = requester.held_out_scores()
    theirs, _ = get_active_learning_scores(
        requester.labels[:, None] * 1.0, np.column_stack([1 - scores, scores])
    )
    assert theirs[request.items].max() <= np.delete(theirs, request.items).min() + 1e-9


@pytest.mark.parametrize("name", ["ceal", "gao-adaptive"])
def test_gold_is_paid_for_at_every_source(name):
    _, requester = played(name, MODEL, CROWD, EXPERT)
    assert (requester.asked()[:, :5] >= 1).all() and requester.n_gold == 0
    assert requester.ledger.spent_by_source(3)[2] >= 5 * 5 * 10**8


def test_a_crowd_at_a_tenth_of_the_experts_price_is_tried_and_used():
    _, requester = played("alp-select", CROWD, EXPERT)
    assert requester.ledger.spent_by_source(2)[0] > 0.3 * requester.spent_nanos


@pytest.mark.parametrize(("dataset", "is_useful"), [("spam", True), ("pendigits10", False)])
def test_an_inverted_source_is_useful_between_two_classes_alone(dataset, is_useful):
    inverted = {"source": "inverted", "price": 0.002, "kind": "inverted", "accuracy": 0.03}
    env = make(inverted, EXPERT, dataset=dataset, budget=100)
    env.reset(seed=0)
    for source in range(2):
        env.step(Request(source, np.arange(100)))
    hoped = hoped_skills(env.unwrapped.requester.reading(), can_trust=True)[0]
    assert hoped > 0.7 if is_useful else hoped < 0.3


def test_a_cheap_crowd_that_only_misses_a_rare_class_labels_most_of_the_pool():
    rng = np.random.default_rng(0)
    labels = (rng.random(1500) < 0.14).astype(int)
    task = rng.normal(size=(1500, 30)) + 0.35 * labels[:, None], labels
    crowd = CROWD | {"kind": "one-sided", "accuracy": 0.91}
    _, requester = played("alp-select", crowd, EXPERT | {"price": 1}, seed=1, dataset=task, budget=100)
    assert np.count_nonzero(requester.asked()[0]) > 0.8 * len(requester.items)


def test_sources_that_teach_nothing_are_doubted():
    def hoped(accuracy):
        env = make(CROWD | {"accuracy": accuracy}, dataset="spam")
        env.reset(seed=0)
        env.step(Request(0, np.arange(200)))
        reading = env.unwrapped.requester.reading()
        return hoped_skills(reading, can_trust=False)[0] / hoped_skills(reading, can_trust=True)[0]

    assert hoped(0.5) < 0.7 and hoped(0.9) == 1
