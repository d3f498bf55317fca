"""Draw the README's picture of alp-bayes following a market that changes twice."""

from pathlib import Path

import gymnasium

from alp_agents import make_agent
from alp_agents.episode import play
from alp_gym import ENV_ID
from alp_gym.rendering import as_figure

PHASES = [
    {"from": 0.0, "quality": [0.55, 0.95, 0.7]},
    {"from": 0.3, "quality": [0.55, 0.6, 0.95]},
    {"from": 0.7, "quality": [0.92, 0.6, 0.65]},
]

if __name__ == "__main__":
    env = gymnasium.make(ENV_ID, dataset="pendigits", market=PHASES, warm_start=0)
    play(env, make_agent("alp-bayes"), seed=0)
    picture = Path(__file__).parents[1] / "docs" / "images" / "market-change.png"
    as_figure(env.get_wrapper_attr("simulation")).savefig(picture, dpi=85)
