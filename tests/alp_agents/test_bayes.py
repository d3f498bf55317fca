import gymnasium as gym
import numpy as np
import pytest

from alp_agents import make_agent
from alp_agents.episode import play
from alp_gym import ENV_ID, SOURCES_ENV_ID


def money_shares(start=0, repetitions=4, **keywords):
    """Each level's share of what alp-bayes spends from `start` dollars on."""
    env = gym.make(ENV_ID, **{"warm_start": 0, "budget": 50, **keywords})
    spent = np.zeros(env.action_space.n)
    for seed in range(repetitions):
        episode = play(env, make_agent("alp-bayes"), seed)
        late = episode.spent[:-1] >= start
        np.add.at(spent, episode.levels[late], np.diff(episode.spent)[late])
    return spent / spent.sum()


@pytest.mark.parametrize(
    ("quality", "best"), [([0.9, 0.9, 0.9], 0), ([0.55, 0.95, 0.7], 1), ([0.55, 0.6, 0.95], 2)]
)
@pytest.mark.parametrize("dataset", ["spam", "pendigits"])
def test_finds_the_best_buy(quality, best, dataset):
    assert money_shares(dataset=dataset, market=[{"from": 0, "quality": quality}]).argmax() == best


def test_follows_a_change():
    market = [{"from": 0, "quality": [0.55, 0.95, 0.55]}, {"from": 0.3, "quality": [0.55, 0.55, 0.95]}]
    assert money_shares(start=60, market=market, budget=150)[2] > 0.8


def test_works_with_many_levels_and_another_learner():
    market = [{"from": 0, "quality": [0.55, 0.55, 0.95, 0.55, 0.6]}]
    shares = money_shares(repetitions=2, market=market, payments=[1, 2, 3, 4, 5], budget=1000, learner="svm")
    assert shares.argmax() == 2


def test_says_why():
    env = gym.make(ENV_ID, market="concave", warm_start=10)
    env.reset(seed=0)
    belief = env.unwrapped.requester.quality()
    low, high = belief.interval()
    reason = make_agent("alp-bayes").explain(env.unwrapped.requester)
    assert f"{belief.mean[1]:.0%} at $0.14 ({low[1]:.0%} to {high[1]:.0%})" in reason


@pytest.mark.parametrize("kind", ["favour-negative", "features"])
def test_cheap_workers_who_teach_the_model_their_mistakes_are_left(kind):
    market = [{"from": 0, "quality": [0.75, 0.95, 0.95]}]
    errors = [kind, "random", "random"]
    assert money_shares(start=20, dataset="pendigits", market=market, errors=errors)[0] < 0.15


@pytest.mark.parametrize(("kind", "quality"), [("constant", 0.5), ("one-sided", 0.4), ("random", 0.2)])
def test_a_broken_cheapest_level_does_not_fool_it(kind, quality):
    market = [{"from": 0, "quality": [quality, 0.95, 0.95]}]
    env = gym.make(ENV_ID, market=market, errors=[kind, "random", "random"], warm_start=0)
    finals = [
        [play(env, make_agent(name), seed).auc[-1] for name in ("alp-bayes", "mid-pay")] for seed in range(4)
    ]
    ours, steady = np.mean(finals, axis=0)
    assert ours > steady - 0.01


def test_inverted_labels_of_a_rare_class_are_not_put_down_to_the_dearer_ones_noise():
    env = gym.make(
        SOURCES_ENV_ID, dataset="pendigits", market=[{"from": 0, "quality": [0.2, 0.95, 0.95]}], budget=40
    )
    assert play(env, make_agent("alp-bayes"), 262).auc[-1] > 0.9
