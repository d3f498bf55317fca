"""Users' policies and figures rest on these episodes, so every bit of each must stay.

A case whose learner gets a new version is recorded anew: delete its file, and run this one.
"""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from alp_gym import ENV_ID

FOLDER = Path(__file__).with_name("recorded_episodes")
SEED = 11


def texts():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    words = [" ".join(f"w{word}" for word in rng.integers(40, size=6) + 12 * label) for label in labels]
    return pd.DataFrame({"text": words, "label": labels})


CASES = {
    "default": {},
    "repeated": {"dataset": "mushroom", "market": "shocks", "reward": "area", "labels_per_item": 2},
    "three-answers": {"market": "concave", "labels_per_item": 3, "budget": 80, "batch_size": 7},
    "switch": {"dataset": "pendigits", "market": "concave-to-linear", "budget": 50, "warm_start": 0},
    "gold": {"dataset": "pendigits", "gold_labels": 40, "budget": 50, "reward": "gain"},
    "biased": {
        "dataset": "synthetic",
        "errors": ["features", "favour-negative", "favour-positive"],
        "gold_labels": 20,
        "budget": 60,
    },
    "forest-options": {"learner_options": {"trees": 30, "min_rows": 10}, "payments": [0.3, 0.001, 0.07, 0.1]},
    "svm": {"learner": "svm", "budget": 35},
    "bagging": {"learner": "bagging", "dataset": "pendigits", "budget": 35},
    "linear": {"learner": "linear", "dataset": "mushroom", "budget": 35},
    "own-classifier": {"learner": ExtraTreesClassifier(10), "budget": 35},
    "text": {"dataset": texts(), "budget": 35},
    "text-forest": {"dataset": texts(), "learner": "forest", "budget": 35},
}


def record(keywords):
    env = gym.make(ENV_ID, **keywords)
    actions = np.random.default_rng(SEED)
    observation, info = env.reset(seed=SEED)
    steps, terminated = [(observation, 0.0, info)], False
    while not terminated:
        observation, reward, terminated, _, info = env.step(actions.choice(info["action_mask"].nonzero()[0]))
        steps.append((observation, reward, info))
    observations, rewards, infos = zip(*steps, strict=True)
    purchases = env.unwrapped.requester.purchases
    return {
        "observations": np.array(observations),
        "rewards": np.array(rewards),
        **{key: np.array([info[key] for info in infos]) for key in infos[0]},
        **{key: np.array([getattr(each, key) for each in purchases]) for key in ("level", "rows", "labels")},
    }


@pytest.mark.parametrize("name", CASES)
def test_the_whole_episode_is_as_recorded(name):
    with np.load(FOLDER / f"{name}.npz") as file:
        played, recorded = record(CASES[name]), dict(file)
    if name == "svm":
        # Its matrix products round differently from processor to processor, which breaks ties among scores.
        for key, tolerance in {"auc": 1e-4, "rewards": 1e-3}.items():
            np.testing.assert_allclose(played.pop(key), recorded.pop(key), rtol=0, atol=tolerance)
    np.testing.assert_equal(played, recorded)


if __name__ == "__main__":
    for name, keywords in CASES.items():
        if not (path := FOLDER / f"{name}.npz").exists():
            np.savez_compressed(path, **record(keywords))
