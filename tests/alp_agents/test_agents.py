import gymnasium as gym
import numpy as np
import pytest

from alp_agents import PAYMENT_AGENTS, make_agent
from alp_agents.episode import play
from alp_gym import ENV_ID, InputError

QUICK = {"alp-mtr": {"repeats": 1, "folds": 2, "omissions": 1}}


def make(**keywords):
    return gym.make(ENV_ID, **{"warm_start": 0, **keywords})


@pytest.mark.parametrize("name", PAYMENT_AGENTS)
def test_a_choice_is_affordable_and_follows_from_the_ledger(name):
    env = make(budget=55, payments=[0.25, 0.05, 0.14], learner_options={"trees": 20})
    agent = make_agent(name, seed=3, **QUICK.get(name, {}))
    env.reset(seed=0)
    requester, terminated = env.unwrapped.requester, False
    while not terminated:
        level = agent.choose(requester)
        assert type(level) is int and requester.affordable()[level]
        if len(requester.purchases) % 8 == 0:
            assert make_agent(name, seed=3, **QUICK.get(name, {})).choose(requester) == level
            assert agent.explain(requester).endswith(".")
        terminated = env.step(level)[2]
    assert requester.money_left < 0.5


def test_constant_agents_go_by_price_and_not_by_position():
    env = make(budget=6, payments=[0.14, 0.25, 0.02])
    assert set(play(env, make_agent("min-pay"), 0).levels) == {2}
    assert play(env, make_agent("max-pay"), 0).levels.tolist() == [1, 1, 2, 2, 2, 2, 2]


def test_uniform_is_uniform():
    levels = play(
        make(budget=600, learner_options={"trees": 1}, batch_size=3), make_agent("uniform"), 0
    ).levels
    np.testing.assert_allclose(np.bincount(levels) / len(levels), 1 / 3, atol=0.04)


def test_an_episode_records_each_batch():
    episode = play(make(budget=14, market=[{"from": 0, "quality": [0, 1, 0]}]), make_agent("constant"), 0)
    np.testing.assert_allclose(episode.spent, 1.4 * np.arange(11))
    assert episode.right_labels.tolist() == episode.n_labels.tolist() == list(range(0, 101, 10))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mtr", {}, "'mtr'.*alp-mtr-fast"),
        ("uniform", {"folds": 2}, "'folds'"),
        ("alp-mtr", {"rule": "best"}, "'best'.*max_ratio"),
        ("alp-mtr", {"folds": 1}, "folds.*from 2"),
        ("uniform", {"seed": -1}, "seed.*-1"),
    ],
)
def test_bad_agents_are_named(name, options, message):
    with pytest.raises(InputError, match=message):
        make_agent(name, **options)
