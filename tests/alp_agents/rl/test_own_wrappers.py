"""A model under a user's own wrappers buys what it would buy under them, or is refused by their names."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Discrete
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecFrameStack

from alp_agents import make_agent
from alp_agents.episode import play
from alp_agents.rl.policy import load_policy, save_policy
from alp_agents.rl.regret import RegretReward
from alp_agents.rl.shared import SharedPolicy
from alp_agents.rl.wrapper import ObservationAgent, SB3Agent
from alp_gym import InputError
from alp_gym.env import LabelMarketEnv

TERMS = {"payments": [0.05, 0.06, 0.07], "budget": 14, "warm_start": 1}


class Price(gym.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = Box(0.045, 0.075, (1,))
        self.prices = np.array(env.unwrapped.scenario.terms.payments)

    def action(self, price):
        return np.abs(self.prices - price).argmin()


class Shift(gym.Wrapper):
    """Down, stay or up, and twice in a row. It shows the last labels too."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = Box(0, 1, (50,))

    def reset(self, **options):
        self.level, (observation, info) = 1, self.env.reset(**options)
        self.buyer = self.unwrapped.requester
        return self.widened(observation), info

    def step(self, action):
        self.level = (self.level + action - 1) % 3
        self.env.step(self.level)
        observation, *rest = self.env.step(self.level)
        return self.widened(observation), *rest

    def widened(self, observation):
        return np.append(observation, self.buyer.labels[-10:]).astype(np.float32)


class Bonus(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + self.unwrapped.simulation.auc, *rest


class Thrifty(gym.Wrapper):
    def step(self, action):
        return self.env.step(action if self.unwrapped.requester.money_left > 2 else 0)


def reversed_levels(env):
    return wrappers.TransformAction(env, lambda level: 2 - level, None)


def centred(env):
    return wrappers.RescaleObservation(env, np.float32(-1), np.float32(1))


OWN = {
    "TransformAction": reversed_levels,
    "RescaleObservation": centred,
    "Shift": Shift,
    "Price": Price,
    "FrameStackObservation": lambda env: wrappers.FrameStackObservation(env, 2, padding_type="zero"),
}


@pytest.fixture
def make(make_env):
    return lambda: make_env(**TERMS)


def own_purchases(model, scramble):
    """With weights whose purchases vary, since a constant policy would pass for any other."""
    env = model.get_env()
    for attempt in range(60):
        scramble(model, sd=0.01 * 2 ** (attempt % 8), seed=attempt)
        env.seed(4)
        observation = env.reset()
        requester = env.get_attr("requester")[0]
        while requester.money_left > 3:
            observation, *_ = env.step(model.predict(observation, deterministic=True)[0])
        levels = requester.ledger.purchase_sources[3:].tolist()
        if np.count_nonzero(np.diff(levels)) > 1:
            return levels
    raise AssertionError("no weights gave varied purchases")


@pytest.mark.parametrize("name", OWN)
def test_is_refused_without_its_wrapper_and_plays_as_trained_with_it(make, scramble, name, tmp_path):
    wrap, path = OWN[name], tmp_path / "policy"
    env = DummyVecEnv([lambda: Bonus(wrap(make()))])
    if name == "Price":
        model = SAC("MlpPolicy", env, buffer_size=1, policy_kwargs={"net_arch": [32]})
    else:
        model = PPO("MlpPolicy", VecFrameStack(env, 2))
    expected = own_purchases(model, scramble)
    with pytest.raises(InputError, match=f"trained under {name}, which changes [a-z]+\\. Give"):
        SB3Agent(model)
    agents = [SB3Agent(model, wrappers=wrap)]
    if name != "Price":
        save_policy(model, path, wrappers=wrap)
        with pytest.raises(InputError, match=f"trained under {name} and was given no wrapper"):
            load_policy(path)
        agents.append(make_agent(path, wrappers=[wrap]))
    for agent in agents:
        assert play(make(), agent, 4).levels[: len(expected)].tolist() == expected
        assert agent.version is None


def test_wrappers_are_rebuilt_from_the_ledger(make, scramble, tmp_path):
    model = PPO("MlpPolicy", Shift(make()))
    expected, env = own_purchases(model, scramble), make()
    model.save(tmp_path / "model.zip")
    agent = make_agent(tmp_path / "model.zip", wrappers=Shift, warm_start=1)
    env.reset(seed=4)
    for level in expected[:6]:
        agent.reset()
        assert agent.choose(env.unwrapped.requester) == level
        env.step(level)


def test_other_wrappers_than_those_of_training_are_refused(make, tmp_path):
    model = PPO("MlpPolicy", Shift(make()))
    for given in (reversed_levels, [Shift, centred]):
        with pytest.raises(InputError, match="trained under Shift and was given"):
            play(make(), SB3Agent(model, wrappers=given), 0)
    model.save(tmp_path / "model.zip")
    with pytest.raises(InputError, match=r"shape \(50,\), but its wrappers have \(40,\)"):
        play(make(), load_policy(tmp_path / "model.zip", wrappers=centred), 0)


class Logged(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, *rest = self.venv.step_wait()
        return observations, 2 * rewards, *rest


class Halved(Logged):
    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        observations /= 2
        return observations, *rest


class Rotated(Logged):
    def step_async(self, actions):
        self.venv.step_async((actions + 1) % 3)


class Blind(LabelMarketEnv):
    def _observe(self):
        return super()._observe().round(1)


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (Thrifty, "Thrifty, which changes actions"),
        (lambda env: ActionMasker(env, lambda _: [1, 1, 0]), "ActionMasker, which changes the action masks"),
        (wrappers.NormalizeObservation, "NormalizeObservation, whose statistics"),
        (lambda env: Halved(DummyVecEnv([lambda: env])), "Halved, which changes observations"),
        (lambda env: Rotated(DummyVecEnv([lambda: env])), "Rotated, which changes actions"),
        (lambda _: Blind(**TERMS), "subclass Blind, which changes observations"),
    ],
)
def test_refusal_names_the_cause(make, wrap, message):
    with pytest.raises(InputError, match=message):
        SB3Agent(MaskablePPO("MlpPolicy", wrap(make())))


def test_wrappers_of_the_reward_alone_are_not_needed(make):
    inner = Bonus(RegretReward(make()))
    inner.reset(seed=0)
    agent = SB3Agent(PPO("MlpPolicy", Logged(DummyVecEnv([lambda: inner]))))
    assert inner.unwrapped.requester.n_labels == 30
    assert play(make(), pickle.loads(pickle.dumps(agent)), 0).spent[-1] > 13.5


def showing(peek):
    class Peeking(gym.Wrapper):
        def step(self, action):
            observation, reward, *flags, info = self.env.step(action)
            return observation * peek(self, reward, info), reward, *flags, info

    return Peeking


@pytest.mark.parametrize(
    "peek",
    [
        lambda env, reward, info: reward > 0,
        lambda env, reward, info: info["auc"],
        lambda env, reward, info: env.unwrapped.market.quality(0)[0],
    ],
)
def test_no_wrapper_shows_an_agent_what_is_hidden(make, peek):
    with pytest.raises(InputError, match="no agent may see"):
        play(make(), ObservationAgent(lambda _: 0, wrappers=showing(peek)), 0)


def test_a_wrapper_can_stop_the_episode(make):
    class Quit(gym.Wrapper):
        action_space = Discrete(4)

        def step(self, action):
            return (None, 0.0, True, False, {}) if action == 3 else self.env.step(action)

    agent = ObservationAgent(lambda seen: 3 if seen[0] < 0.75 else 2, wrappers=Quit)
    assert play(make(), agent, 0).levels.tolist() == [2, 2, 2]


@pytest.mark.parametrize("policy", ["MlpPolicy", SharedPolicy])
def test_model_of_sources_plays_there_as_trained_and_nowhere_else(make, scramble, policy, tmp_path):
    def make_sources():
        small = {"learner_options": {"trees": 4}, "max_holdout": 100, "fusion": "majority"}
        return gym.make("LabelSources-v0", market="concave", warm_start=1, **small)

    model, env = (
        scramble(
            MaskablePPO(policy, make_sources()) if policy == "MlpPolicy" else PPO(policy, make_sources()), 0.3
        ),
        make_sources(),
    )
    model.save(tmp_path / "model.zip")
    save_policy(model, tmp_path / "policy")
    agents = [SB3Agent(model), load_policy(tmp_path / "policy"), load_policy(tmp_path / "model.zip")]
    assert [agent.fusion for agent in agents] == ["majority", "majority", None]
    observation, info = env.reset(seed=0)
    for step in range(4):
        masks = {"action_masks": info["action_mask"]} if policy == "MlpPolicy" else {}
        expected = model.predict(observation, deterministic=True, **masks)[0]
        assert [agent.choose(env.unwrapped.requester) for agent in agents] == [expected] * 3
        observation, *_, info = env.step(np.flatnonzero(info["action_mask"])[-step])
    with pytest.raises(InputError, match="plays only in LabelSources-v0"):
        play(make(), agents[1], 0)


def test_payment_policy_buys_batches_of_new_items_among_sources(small):
    keywords = small | {"market": "concave", "budget": 10, "warm_start": 0}
    env = gym.make("LabelSources-v0", **keywords)
    episode = play(env, make_agent("ppo"), 0)
    assert np.diff(episode.n_labels)[:5].tolist() == [10] * 5
    assert type(env.unwrapped.requester.fusion).__name__ == "MajorityVote"
