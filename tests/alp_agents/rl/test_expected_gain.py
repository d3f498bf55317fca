import gymnasium
import numpy as np
import pytest
import torch

from alp_agents.rl.learning import expected_gain
from alp_agents.rl.learning.defaults import REWARD_SCALES
from alp_agents.rl.learning.environments import training_env
from alp_agents.rl.learning.evening import EvenBuffer, units
from alp_agents.rl.learning.expected_gain import GainModel
from alp_agents.rl.learning.models import vector_env
from alp_agents.rl.playing.layouts import MARKET
from alp_agents.rl.recipe import Recipe
from alp_gym.buyer.ledger import Request
from alp_gym.observation import observation_space, scaled_count


@pytest.mark.parametrize("env_id", ["LabelMarket-v0", "LabelSources-v0"])
@pytest.mark.parametrize("reward", ["gain_per_cost", "gain", "area"])
def test_each_reward_is_the_gain_times_a_known_factor(small, env_id, reward):
    recipe = Recipe(
        environments=[small | {"fusion": "majority"} if "Sources" in env_id else small],
        reward=reward,
        env_id=env_id,
    )
    env = training_env(recipe, recipe.keywords[0])
    _, info = env.reset(seed=0)
    for step in range(3):
        auc = info["auc"]
        _, earned, *_, info = env.step(np.flatnonzero(info["action_mask"])[step])
        assert info["gain"] == info["auc"] - auc
        assert earned == pytest.approx(REWARD_SCALES[reward] * info["reward_per_gain"] * info["gain"])


def test_model_finds_a_known_expectation_under_far_more_noise():
    rng, model = np.random.default_rng(0), GainModel(4, 1)
    circumstances, usual = rng.normal(size=(20_000, 4)), rng.uniform(0.5, 1, 20_000)
    expected = 0.1 * usual * (np.tanh(circumstances[:, 0]) + 0.3 * circumstances[:, 1] * circumstances[:, 2])
    basis = model.basis(circumstances, usual[:, None])
    model.learn(basis, expected + rng.normal(0, 0.3, 20_000), np.ones(20_000))
    assert np.corrcoef(basis @ model.weights, expected)[0, 1] > 0.93
    assert np.polyfit(basis @ model.weights, expected, 1)[0] == pytest.approx(1, abs=0.1)


def test_training_gets_the_same_mean_reward_with_less_noise(small, monkeypatch):
    monkeypatch.setattr(expected_gain, "STEPS_PER_FIT", 100)
    monkeypatch.setattr(expected_gain, "LEAST_STEPS", 400)
    market = [{"from": 0, "quality": [0.5, 0.8, 0.95]}]
    keywords = small | {"dataset": "spam", "market": market, "warm_start": 1, "budget": 15}
    rng, given, real = np.random.default_rng(0), [], []
    with vector_env(Recipe("dqn", [keywords], reward="gain", envs=1), parallel=False) as env:
        env.seed(0)
        env.reset()
        for _ in range(700):
            _, rewards, _, infos = env.step([rng.choice(np.flatnonzero(env.env_method("action_masks")[0]))])
            given.append(rewards[0] / REWARD_SCALES["gain"])
            real.append(infos[0]["gain"])
    given, real = np.array(given), np.array(real)
    np.testing.assert_allclose(given[:400], real[:400], atol=1e-6)
    given, real = given[400:], real[400:]
    assert given.mean() == pytest.approx(real.mean(), abs=2.5 * real.std() / np.sqrt(len(real)))
    assert given.std() < 0.7 * real.std()
    assert np.corrcoef(given, real)[0, 1] > 0.2


def test_even_units_leave_the_return_alone():
    labels, rewards = np.array([0, 10, 50, 200, 900]), np.array([0.3, -0.1, 0.05, 0.02, 0.01])
    space = observation_space(3)
    seen = np.zeros((5, 1, *space.shape), np.float32)
    seen[:, 0, MARKET.whole.index("labels")] = [scaled_count(count) for count in labels]
    unit = units(seen, MARKET)[:, 0]
    buffer = EvenBuffer(5, space, gymnasium.spaces.Discrete(3), gamma=0.9, gae_lambda=1, layout=MARKET)
    buffer.observations[:], buffer.rewards[:, 0] = seen, rewards / unit
    buffer.compute_returns_and_advantage(torch.zeros(1), np.ones(1))
    exact = [rewards[step:] @ 0.9 ** np.arange(5 - step) for step in range(5)]
    np.testing.assert_allclose(buffer.returns[:, 0] * unit, exact, rtol=1e-5)


def test_asking_again_is_expected_to_gain_nothing_unless_it_changes_what_is_taught(small):
    sources = [{"source": "crowd", "price": 0.01, "kind": "expert", "accuracy": 1, "max_answers": 5}]
    recipe = Recipe(
        environments=[small | {"sources": sources, "fusion": "majority"}], env_id="LabelSources-v0"
    )
    env = training_env(recipe, recipe.keywords[0])
    env.reset(seed=0)
    truth = env.get_wrapper_attr("simulation").crowd.truth
    first, second = (env.step(Request(0, np.arange(40)))[-1]["usual_gains"] for _ in range(2))
    assert (env.get_wrapper_attr("requester").labels == truth[:40]).all()
    assert first[0] > 0 and not second.any()
