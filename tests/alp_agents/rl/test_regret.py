import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import binom

from alp_agents import make_agent
from alp_agents.episode import play
from alp_agents.rl.learning.environments import RandomCut, training_env
from alp_agents.rl.recipe import Recipe
from alp_agents.rl.regret import RegretReward, choice_values


def steady(*quality):
    return [{"from": 0, "quality": list(quality)}]


def first_rewards(env):
    rewards = []
    for level in range(3):
        env.reset(seed=0)
        rewards.append(env.step(level)[1])
    return np.array(rewards)


@pytest.mark.parametrize(
    ("quality", "best"), [((0.5, 0.55, 0.96), 2), ((0.6, 0.97, 0.75), 1), ((0.85, 0.85, 0.85), 0)]
)
def test_only_the_best_buy_has_no_regret(make_env, quality, best):
    rewards = first_rewards(RegretReward(make_env(market=steady(*quality))))
    assert rewards[best] == 0
    assert np.delete(rewards, best).max() < 0


def test_values_agree_with_the_integral(make_env):
    env = make_env()
    env.reset(seed=0)
    requester, margins = env.unwrapped.requester, np.array([0.4, 0.9, 0.6])

    def worth(first, later):
        def height(spent):
            first_labels = min((spent - requester.spent) / requester.payments[first], 10)
            later_labels = max(spent - requester.spent - requester.batch_costs[first], 0)
            later_labels /= requester.payments[later]
            labels = 90 + first_labels + later_labels
            margin = (50 + first_labels * margins[first] + later_labels * margins[later]) / labels
            return np.log1p(labels * margin**5 / 2) / (spent / 30 + 0.2) / 30

        return quad(height, requester.spent, 30)[0]

    expected = [max(worth(first, later) for later in range(3)) for first in range(3)]
    np.testing.assert_allclose(choice_values(requester, 50, margins), expected, rtol=1e-3)


def test_repeated_labels_count_at_their_majority_quality(make_env):
    quality = np.array([0.6, 0.8, 0.7])
    fused = make_env(market=steady(*quality), labels_per_item=3, budget=90)
    single = make_env(market=steady(*binom.sf(1, 3, quality)))
    np.testing.assert_allclose(first_rewards(RegretReward(fused)), first_rewards(RegretReward(single)))


def test_regret_ranks_policies_as_the_true_holdout_does(make_env):
    env = RegretReward(make_env(market="concave", warm_start=0, learner_options={}, max_holdout=1000))
    episodes = [play(env, make_agent("constant", level=level), 0) for level in range(3)]
    returns, aucs = [each.total_reward for each in episodes], [each.auc[-1] for each in episodes]
    assert np.argsort(returns).tolist() == np.argsort(aucs).tolist()


def test_training_changes_no_observation(make_env, small):
    plain, training = make_env(), training_env(Recipe(), small)
    np.testing.assert_array_equal(plain.reset(seed=3)[0], training.reset(seed=3)[0])
    for level in (0, 2, 1, 0):
        np.testing.assert_array_equal(plain.step(level)[0], training.step(level)[0])


def test_cuts_are_truncations_at_the_stated_rate(make_env, monkeypatch):
    env = RandomCut(make_env(), 150)
    env.reset(seed=0)
    monkeypatch.setattr(env.env, "step", lambda action: (None, 0.0, False, False, {}))
    endings = np.array([env.step(0)[2:4] for _ in range(200 * 150)])
    assert endings.sum(axis=0).tolist() == [0, pytest.approx(200, abs=45)]
