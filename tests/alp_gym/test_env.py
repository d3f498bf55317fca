import copy
import itertools
import os
import pickle
import subprocess
import sys
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from alp_gym import ENV_ID, InputError
from alp_gym.datasets import load_task


def make(**keywords):
    return gym.make(ENV_ID, **{"learner_options": {"trees": 10}, **keywords})


def rollout(env, actions, seed=0):
    """The reset's info, and every step's (observation, reward, terminated, truncated, info)."""
    _, info = env.reset(seed=seed)
    steps = []
    for action in actions:
        steps.append(env.step(action))
        if steps[-1][2]:
            break
    return info, steps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dataset", ["spam", "mushroom", "pendigits", "synthetic"])
def test_gymnasium_checker_passes(dataset):
    check_env(gym.make(ENV_ID, dataset=dataset).unwrapped, skip_render_check=dataset != "spam")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    payments=st.lists(st.integers(5, 3000), min_size=2, max_size=5, unique=True),
    budget_cents=st.integers(500, 1500),
    batch_size=st.integers(1, 25),
    labels_per_item=st.integers(1, 3),
    reward=st.sampled_from(["gain_per_cost", "gain", "area"]),
    dataset=st.sampled_from(["synthetic", "spam"]),
    seed=st.integers(0, 2**64 - 1),
)
def test_any_episode_keeps_its_promises(payments, budget_cents, seed, **keywords):
    prices = [Fraction(payment, 10_000) for payment in payments]
    costs = [price * keywords["batch_size"] * keywords["labels_per_item"] for price in prices]
    budget = Fraction(budget_cents, 100) + min(costs)
    env = make(payments=[float(price) for price in prices], budget=float(budget), warm_start=0, **keywords)
    actions = np.random.default_rng(seed).integers(len(prices), size=60)
    first_info, steps = rollout(env, actions, seed)
    spent = 0
    for action, (observation, reward, _, truncated, info) in zip(actions, steps, strict=False):
        spent += costs[action] if spent + costs[action] <= budget else 0
        assert info["spent"] == float(spent)
        assert observation in env.observation_space
        assert type(reward) is float and np.isfinite(reward)
        assert truncated is False
        assert {key: type(value) for key, value in info.items()} == {
            key: type(value) for key, value in first_info.items()
        }
        assert info["action_mask"].tolist() == [spent + cost <= budget for cost in costs]


def test_reported_auc_is_scikit_learns():
    env = make()
    _, steps = rollout(env, [1] * 5)
    task, rows, model = (
        load_task("spam"),
        env.unwrapped.simulation.holdout.rows,
        env.unwrapped.requester.model,
    )
    assert len(rows) == 1380
    assert not set(rows) & set(env.unwrapped.simulation.pool_rows)
    expected = roc_auc_score(task.labels[rows], model.score(model.prepare(task.items.take(rows))))
    assert steps[-1][4]["auc"] == pytest.approx(expected, abs=1e-12)


def test_rewards_are_what_they_are_called():
    played = {
        reward: rollout(make(reward=reward, budget=40), itertools.cycle([1, 0, 2]))
        for reward in ("gain_per_cost", "gain", "area")
    }
    rewards = {name: np.array([step[1] for step in steps]) for name, (_, steps) in played.items()}
    first, steps = played["gain"]
    aucs, spends = (np.array([first[key]] + [step[4][key] for step in steps]) for key in ("auc", "spent"))
    np.testing.assert_allclose(rewards["gain"], np.diff(aucs))
    np.testing.assert_allclose(rewards["gain_per_cost"] * np.diff(spends), np.diff(aucs))
    area_above_start = (aucs - aucs[0]) @ np.diff(spends, append=40) / 40
    assert rewards["area"].sum() == pytest.approx(area_above_start)


def test_warm_start_is_bought_and_charged():
    _, info = make().reset(seed=0)
    assert (info["spent"], info["cost"], info["n_labels"]) == (12.3, 12.3, 90)
    _, info = make(warm_start=0).reset(seed=0)
    assert (info["spent"], info["n_labels"], info["auc"]) == (0.0, 0, 0.5)


def test_cheapest_labels_use_up_spam():
    _, steps = rollout(make(warm_start=0), itertools.repeat(0))
    assert (steps[-1][4]["spent"], steps[-1][4]["n_labels"]) == (64.4, 3220)


def test_a_batch_that_cannot_be_paid_ends_the_episode():
    env = make(budget=4, warm_start=0)
    _, (bought, refused) = rollout(env, [2, 2])
    assert bought[2] is False
    assert env.unwrapped.action_masks().tolist() == [True, True, False]
    assert refused[1:4] == (0.0, True, False)
    assert refused[4]["spent"] == 2.5
    with pytest.raises(InputError, match=r"step\(0\) came after the episode ended"):
        env.step(0)


def test_actions_change_neither_items_nor_market_nor_noise():
    def play(level):
        env = make(market="fixed", warm_start=0)
        rollout(env, [level] * 20, seed=5)
        return env.unwrapped.requester

    cheap, dear = play(0), play(2)
    np.testing.assert_array_equal(cheap.items.values, dear.items.values)
    np.testing.assert_array_equal(cheap.labels, dear.labels)


def test_a_drawn_market_replays_under_other_seeds():
    env = make()
    env.reset(seed=1)
    market = env.unwrapped.market
    env.reset(seed=2, options={"market": market.spec()})
    assert env.unwrapped.market == market
    env.reset(seed=2)
    assert env.unwrapped.market != market


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_episode_carries_on_alike(duplicate):
    env = make()
    rollout(env, [0, 1, 2])
    twin = duplicate(env)
    for action in (2, 0, 1):
        np.testing.assert_equal(twin.step(action), env.step(action))
    np.testing.assert_equal(twin.reset(), env.reset())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_match_single_ones_after_a_step_in_the_parent(mode):
    expected = [rollout(gym.make(ENV_ID), [1], seed)[1][0] for seed in (7, 8)]
    envs = gym.make_vec(ENV_ID, 2, vectorization_mode=mode)
    envs.reset(seed=7)
    observations, rewards, _, _, infos = envs.step(np.array([1, 1]))
    envs.close()
    np.testing.assert_array_equal(observations, [step[0] for step in expected])
    assert rewards.tolist() == [step[1] for step in expected]
    assert infos["auc"].tolist() == [step[4]["auc"] for step in expected]


def test_another_process_plays_the_same_episode_without_heavy_imports():
    program = """
import sys, gymnasium as gym
env = gym.make("alp_gym:LabelMarket-v0")
env.reset(seed=2**63 + 5)
rewards = [env.step(action)[1] for action in (0, 1, 2)]
print(rewards, {"torch", "stable_baselines3", "sklearn", "pandas"} & set(sys.modules))
"""
    environment = os.environ | {"PYTHONHASHSEED": "77"}
    output = subprocess.check_output([sys.executable, "-c", program], text=True, env=environment)
    rewards = [step[1] for step in rollout(gym.make(ENV_ID), (0, 1, 2), 2**63 + 5)[1]]
    assert output.strip() == f"{rewards} set()"


@pytest.mark.parametrize("action", [np.array(1), np.int64(1), np.array([1]), np.uint8(1)])
def test_numpy_actions_work(action):
    assert rollout(make(), [action])[1][0][4]["cost"] == 1.4


@pytest.mark.parametrize("action", [-1, 3, 1.5, "1", None, np.array([0, 1])])
def test_other_actions_are_refused(action):
    with pytest.raises(InputError, match="action must be a whole number from 0 to 2, not"):
        rollout(make(), [action])


def test_prices_may_be_unsorted_and_tiny():
    assert rollout(make(payments=[0.25, 0.0005]), [1])[1][0][4]["cost"] == 0.005
    ordered = rollout(make(payments=[0.02, 0.14, 0.25], warm_start=0), [0, 1, 2])[1]
    shuffled = rollout(make(payments=[0.25, 0.02, 0.14], warm_start=0), [1, 2, 0])[1]
    assert [step[1] for step in ordered] == [step[1] for step in shuffled]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dataset": "spamm"}, "spamm.*pendigits"),
        ({"dataset": "synthetic", "target": "y"}, "target.*synthetic"),
        ({"market": "convex"}, "'convex'.*concave"),
        ({"reward": "auc"}, "'auc'.*gain_per_cost"),
        ({"learner": "trees"}, "'trees'.*forest"),
        ({"errors": "odd"}, "'odd'.*features"),
        ({"errors": ["random"]}, "one for each of 3"),
        ({"budget": 10}, r"\$10.00 is too small.*warm_start=3.*\$12.50"),
        ({"budget": float("nan")}, "budget.*nan"),
        ({"payments": [0.02, 0.3], "market": "concave"}, r"\$0.30.*\$0.02 to \$0.25"),
        ({"payments": [0, 0.1]}, "payment.*not 0"),
        ({"payments": [0.1, 0.2, 0.1]}, r"\$0.10 is repeated"),
        ({"payments": [0.1]}, "2 to 100 prices, not 1"),
        ({"payments": 0.1}, "list of prices"),
        ({"batch_size": 0}, "batch_size.*not 0"),
        ({"batch_size": 2.5}, "batch_size.*not 2.5"),
        ({"batch_size": 400, "budget": 1000}, "pool of 3,221.*4,000"),
        ({"labels_per_item": 0}, "labels_per_item.*not 0"),
        ({"warm_start": -1}, "warm_start.*not -1"),
    ],
)
def test_bad_settings_name_the_value_and_what_is_allowed(keywords, message):
    with pytest.raises(InputError, match=message):
        make(**keywords)


def test_rendering_shows_the_episode():
    pictures, text = make(render_mode="rgb_array"), make(render_mode="ansi", market="concave", warm_start=0)
    pictures.reset(seed=0)
    before = pictures.render()
    pictures.step(2)
    assert before.dtype == np.uint8 and before.shape == (560, 720, 3)
    assert (pictures.render() != before).any()
    text.reset(seed=0)
    assert "from 0 labels" in text.render()
    rollout(text, [2] * 4)
    lines = text.render().splitlines()
    assert lines[0].endswith("from 40 labels, $10.00 of $150.00")
    assert lines[4].split() == ["paid", "$0.25", "#####"]
    assert lines[6].endswith("0.97")
