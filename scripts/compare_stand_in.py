"""Why alp-mtr and alp-mtr-fast differ: what each pays at the same points of the stored episodes."""

import numpy as np
import pandas as pd

from alp_agents.payment.mtr import AlpMtr
from alp_agents.payment.mtr_fast import AlpMtrFast
from alp_bench.analysis.statistics import mean_estimate
from alp_bench.planning.plan import make_plan
from alp_bench.planning.setting import Setting
from alp_bench.storage.episodes import StoredEpisode
from alp_bench.storage.store import Store, shipped_path
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Rows

MARKETS = ["asymptotic", "concave"]
POOR_LEVEL = 0
EVERY = 4


class WithoutRefits(AlpMtr):
    """Halfway between the two: alp-mtr's cross-validation, with rows omitted from the scoring only."""

    def performances(self, requester: Requester, omissions: list[Rows], rng: np.random.Generator) -> Floats:
        self._repeats: list[Floats] = []
        super().performances(requester, omissions[:1], rng)
        measure = super().performance_without
        return np.mean([[measure(requester, row, each) for each in omissions] for row in self._repeats], 0)

    def performance_without(self, requester: Requester, scores: Floats, omission: Rows) -> float:
        self._repeats.append(scores)
        return 0.0


def shares(setting: Setting, seed: int, episode: StoredEpisode) -> dict[str, float]:
    env, halfway, fast = setting.make_env(), WithoutRefits(seed), AlpMtrFast(seed)
    env.reset(seed=seed)
    choices = []
    for batch, level in enumerate(episode.levels):
        if batch >= fast.opening_batches and batch % EVERY == 0 and env.requester.affordable().all():
            choices.append((level, halfway.choose(env.requester), fast.choose(env.requester)))
        env.simulation.buy_batch(int(level))
    levels = np.transpose(choices)
    poor = (levels == POOR_LEVEL).mean(axis=1)
    return {
        "the two agents agree": np.mean(levels[0] == levels[2]),
        "poor labels, alp-mtr": poor[0],
        "poor labels, without its refits": poor[1],
        "poor labels, alp-mtr-fast": poor[2],
        "added by the refits": poor[0] - poor[1],
        "added by cross-validation": poor[1] - poor[2],
    }


def main() -> None:
    plan = make_plan("alp-mtr", "paper", markets=MARKETS)
    (player,) = plan.rows["alp-mtr"]
    with Store(shipped_path(), read_only=True) as store:
        episodes = pd.DataFrame(
            {"dataset": setting.dataset, "seed": seed} | shares(setting, seed, episode)
            for setting in plan.settings
            for seed, episode in store.episodes(setting, player.key).items()
        )
    for dataset, repetitions in episodes.groupby(["dataset", "seed"]).mean().groupby("dataset"):
        print(dataset)
        for name, values in repetitions.items():
            print("  {}: {:.1%} ({:.1%} to {:.1%})".format(name, *mean_estimate(values.to_numpy())))


if __name__ == "__main__":
    main()
