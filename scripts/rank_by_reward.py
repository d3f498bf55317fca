"""Rank policies in the default environment by mean return and by mean final AUC.

python scripts/rank_by_reward.py [--episodes N] [AGENT_OR_SAVED_POLICY ...]
"""

import argparse

import gymnasium
import numpy as np
import pandas as pd

from alp_agents import make_agent
from alp_agents.episode import play
from alp_agents.payment.bayes import AlpBayes
from alp_gym import ENV_ID
from alp_gym.buyer.requester import Requester
from alp_gym.support.seeding import FIRST_TEST_SEED


class Pump(AlpBayes):
    """Loses AUC on dear, bad labels to win it back with cheap, good ones; otherwise alp-bayes."""

    def choose(self, requester: Requester) -> int:
        cheap, *_, dear = requester.quality().mean
        can_pump = cheap > 0.8 and dear < cheap - 0.1 and requester.affordable()[-1]
        if not can_pump:
            return super().choose(requester)
        return requester.n_levels - 1 if len(requester.purchases) % 16 < 4 else 0


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("extra", nargs="*")
    parser.add_argument("--episodes", type=int, default=60)
    arguments = parser.parse_args()
    names = ["min-pay", "constant", "max-pay", "uniform", "alp-mtr-fast", "alp-bayes", *arguments.extra]
    env = gymnasium.make(ENV_ID)
    rows = {}
    for name, agent in ({name: make_agent(name) for name in names} | {"pump": Pump()}).items():
        episodes = [play(env, agent, FIRST_TEST_SEED + index) for index in range(arguments.episodes)]
        results = np.array([(episode.total_reward, episode.auc[-1]) for episode in episodes])
        rows[name] = [*results.mean(axis=0), *results.std(axis=0, ddof=1) / np.sqrt(len(results))]
    table = pd.DataFrame.from_dict(rows, "index", columns=["return", "final AUC", "return SE", "AUC SE"])
    print(table.sort_values("return", ascending=False).round(4))


if __name__ == "__main__":
    main()
