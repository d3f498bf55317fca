"""Users' policies and figures rest on these episodes. If one must change, raise BEHAVIOUR_VERSION.

Then record them anew with `python tests/test_recorded_episodes.py`.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from alp_gym import BEHAVIOUR_VERSION, ENV_ID

RECORDING = Path(__file__).with_name(f"recorded_episodes_v{BEHAVIOUR_VERSION}.json")
SETTINGS = {
    "default": {},
    "shocks": {"dataset": "mushroom", "market": "shocks", "reward": "area", "labels_per_item": 2},
    "switch": {"dataset": "pendigits", "market": "concave-to-linear", "budget": 50, "warm_start": 0},
    "synthetic": {
        "dataset": "synthetic",
        "errors": ["features", "favour-negative", "random"],
        "gold_labels": 20,
    },
}


def record(keywords):
    env = gym.make(ENV_ID, **keywords)
    env.reset(seed=11)
    steps = [env.step(action) for action in [0, 1, 2] * 10]
    return [float(f"{number:.7g}") for number in [*(step[1] for step in steps), *steps[-1][0]]]


@pytest.mark.parametrize("name", SETTINGS)
def test_rewards_and_last_observation_are_as_recorded(name):
    np.testing.assert_allclose(record(SETTINGS[name]), json.loads(RECORDING.read_text())[name], atol=1e-5)


if __name__ == "__main__":
    with RECORDING.open("x") as file:
        json.dump({name: record(keywords) for name, keywords in SETTINGS.items()}, file)
