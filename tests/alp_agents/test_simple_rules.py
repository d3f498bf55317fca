import gymnasium as gym

from alp_agents import make_agent
from alp_agents.episode import play
from alp_gym import ENV_ID


def test_mid_pay_goes_by_price_and_not_by_position():
    env = gym.make(ENV_ID, warm_start=0, budget=3, payments=[0.14, 0.25, 0.02, 0.2, 0.05])
    assert play(env, make_agent("mid-pay"), 0).levels.tolist() == [0, 0, 2]


def test_ucb_is_the_documented_line_on_the_observation():
    env, agent = gym.make(ENV_ID, market="concave", warm_start=0, budget=40), make_agent("ucb")
    observation, _ = env.reset(seed=1)
    levels = []
    while env.unwrapped.requester.affordable().all():
        price, quality, quality_sd = observation[7::11], observation[13::11], observation[14::11]
        levels.append(((quality + 0.5 * quality_sd).clip(max=1) ** 6 / price).argmax())
        assert agent.choose(env.unwrapped.requester) == levels[-1]
        observation, *_ = env.step(levels[-1])
    assert (levels[0], levels[-1]) == (0, 1), "it tries the cheapest, and ends at the good one"
