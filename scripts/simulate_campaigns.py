"""The simulations in docs/campaigns.md.

A campaign's batch is one action repeated in the environment (a test holds it to that), so these runs
need no files. They use the campaign's own batch sizes, final model and advice, and its default learner.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd
import typer

from alp_agents import make_agent
from alp_agents.campaign import schedule
from alp_agents.campaign.reporting.final_model import FinalModel, label_quality
from alp_agents.campaign.reporting.progress import measure_progress
from alp_bench.analysis.measures import cost_saving, counted
from alp_bench.analysis.statistics import CURVE_RESAMPLES, mean_estimate, percentile_estimate, resample_counts
from alp_bench.storage.episodes import grid
from alp_gym.buyer.ledger import Answers
from alp_gym.datasets import PAPER_TASKS, load_task
from alp_gym.learners import make_learner, noisy_label_learner
from alp_gym.support.seeding import FIRST_TEST_SEED
from alp_gym.world.holdout import Holdout
from alp_gym.world.simulation import Simulation, learner_seed

MARKETS = ("asymptotic", "concave", "fixed", "random")
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@cache
def scenario_env(dataset: str, target: str | None, market: str, budget: float, gold: int) -> gym.Env:
    learner, options = noisy_label_learner(load_task(dataset, target=target).items)
    keywords = {"learner": learner, "learner_options": options, "gold_labels": gold, "max_holdout": 3000}
    return gym.make(
        "LabelMarket-v0",
        dataset=dataset,
        target=target,
        market=market,
        budget=budget,
        warm_start=0,
        **keywords,
    )


@dataclass
class Run:
    dataset: str
    market: str
    seed: int
    agent: str = "alp-bayes"
    grows: bool = True
    budget: float = 150
    gold: int = 0
    gold_share: float = 0
    target: str | None = None

    def __post_init__(self) -> None:
        env = scenario_env(self.dataset, self.target, self.market, self.budget, self.gold)
        env.reset(seed=self.seed)
        self.simulation: Simulation = env.get_wrapper_attr("simulation")
        self.requester = self.simulation.requester
        self.rounds = 0

    def batches(self) -> Iterator[int]:
        """Buys a batch each time it is resumed, after yielding what the spend will then be."""
        requester, agent, size = self.requester, make_agent(self.agent, self.seed), 0
        while requester.affordable().any():
            level = agent.choose(requester)
            cost = requester.terms.batch_nanos(level)
            affordable = (requester.terms.budget_nanos - requester.spent_nanos) // cost
            in_reach = 10 * min(affordable, requester.pool_left // 10)
            bought = int(requester.labels_per_level()[level])
            size = schedule.batch_size(self.rounds, in_reach, size, bought) if self.grows else 10
            yield requester.spent_nanos + size // 10 * cost
            for _ in range(size // 10):
                if requester.affordable()[level]:  # Gold checks may have used the last of the money.
                    self.simulation.buy_batch(level)
                    self._check_with_gold(level)
            self.rounds += 1

    def curve(self) -> Iterator[float]:
        """At each spend of the benchmark's grid, the AUC of the last model that cost no more."""
        batches = self.batches()
        upcoming, auc, scored = next(batches), 0.5, 0
        for spend in grid(self.requester.terms):
            while upcoming <= spend:
                upcoming = next(batches, np.inf)
            if scored != self.rounds:
                auc, scored = self.simulation.holdout.auc(self.requester.model), self.rounds
            yield auc

    def final_model(self) -> FinalModel:
        items = self.requester.items
        learner, options = noisy_label_learner(items)
        return FinalModel(self.requester, make_learner(learner, items, learner_seed(self.seed), **options))

    def true_auc(self, model: FinalModel) -> float:
        # The simulation's own holdout is prepared for the requester's learner, and for no other.
        task = load_task(self.dataset, target=self.target)
        return Holdout(task, self.simulation.holdout.rows, model.learner).auc(model.learner)

    def _check_with_gold(self, level: int) -> None:
        requester, count = self.requester, round(10 * self.gold_share)
        cost_nanos = count * requester.terms.item_nanos(level)
        if count and requester.spent_nanos + cost_nanos <= requester.terms.budget_nanos:
            rng = np.random.default_rng([self.seed, len(requester.purchases)])
            rows = rng.choice(self.gold, count, replace=False)
            is_wrong = rng.random(count) > self.simulation.crowd.quality(requester.share_spent)[level]
            requester.record(level, Answers(rows, requester.labels[rows] ^ is_wrong), cost_nanos)


def over_settings(
    measure: Callable[[str, str, int], list[dict]], seeds: int, first_seed: int
) -> pd.DataFrame:
    rows = [
        {"dataset": dataset, "market": market, "seed": seed} | row
        for dataset, market, seed in product(PAPER_TASKS, MARKETS, range(first_seed, first_seed + seeds))
        for row in measure(dataset, market, seed)
    ]
    return pd.DataFrame(rows)


def with_interval(values: pd.Series) -> str:
    mean, _, high = mean_estimate(values.to_numpy(float))
    return f"{mean:+.4f} ± {high - mean:.4f}"


@app.command()
def growth(
    budget: float = 150,
    table: str | None = None,
    target: str | None = None,
    seeds: int = 20,
    first_seed: int = FIRST_TEST_SEED,
) -> None:
    """What growing batches cost in savings over `uniform` with batches of 10."""
    arms = {
        "uniform": ("uniform", False),
        "batches of 10": ("alp-bayes", False),
        "growing": ("alp-bayes", True),
    }
    counts = np.vstack([np.ones(seeds), resample_counts(seeds, CURVE_RESAMPLES)])
    savings, rows = [], []
    for dataset, market in product([table] if table else PAPER_TASKS, MARKETS):
        curves = {}
        for arm, (agent, grows) in arms.items():
            runs = [
                Run(dataset, market, first_seed + i, agent, grows, budget, target=target)
                for i in range(seeds)
            ]
            each = np.array([list(run.curve()) for run in runs])
            curves[arm], rounds = counts @ each, [run.rounds for run in runs]
            saving = cost_saving(curves[arm][0], curves["uniform"][0])
            rows.append((dataset, market, arm, float(saving), each[:, -1].mean(), min(rounds), max(rounds)))
        savings.append([counted(cost_saving(curves[arm], curves["uniform"])) for arm in list(arms)[1:]])
    frame = pd.DataFrame(rows, columns=["dataset", "market", "arm", "saving", "final AUC", "fewest", "most"])
    print(frame.pivot(index=["dataset", "market"], columns="arm", values="saving").round(2))
    print(frame.groupby("arm").agg({"final AUC": "mean", "fewest": "min", "most": "max"}).round(4))
    small, growing = np.mean(savings, axis=0)
    for name, means in (("batches of 10", small), ("growing", growing), ("difference", growing - small)):
        print(
            "mean saving, {}: {:.0%} ({:.0%} to {:.0%})".format(
                name, *percentile_estimate(means[0], means[1:])
            )
        )


@app.command()
def dropping(seeds: int = 20, first_seed: int = FIRST_TEST_SEED) -> None:
    """The final model's gain in AUC over a model of all the labels."""

    def measure(dataset: str, market: str, seed: int) -> list[dict]:
        rows = []
        for agent in ("alp-bayes", "uniform"):
            run = Run(dataset, market, seed, agent)
            list(run.batches())
            model, before = run.final_model(), run.simulation.holdout.auc(run.requester.model)
            gain = run.true_auc(model) - before
            rows.append({"agent": agent, "all": before, "gain": gain, "dropped": 1 - model.kept.mean()})
        return rows

    frame = over_settings(measure, seeds, first_seed)
    summary = {"all": "mean", "gain": [with_interval, "min"], "dropped": "mean"}
    print(frame.groupby(["agent", "market"]).agg(summary).round(4))


@app.command()
def advice(seeds: int = 10, first_seed: int = FIRST_TEST_SEED) -> None:
    """The advice at half the budget, and the AUC that the other half then gained."""

    def measure(dataset: str, market: str, seed: int) -> list[dict]:
        run, halfway = Run(dataset, market, seed, budget=300), None
        for _ in run.batches():
            if halfway is None and max(run.requester.share_spent, 1 - _pool_share_left(run)) >= 0.5:
                model = run.final_model()
                progress = measure_progress(model)
                halfway = progress.verdict if progress else "early", run.true_auc(model)
        assert halfway
        return [{"advice": halfway[0], "gain": run.true_auc(run.final_model()) - halfway[1]}]

    frame = over_settings(measure, seeds, first_seed)
    print(frame.groupby("advice")["gain"].agg(["size", with_interval, "median", "max"]).round(4))


def _pool_share_left(run: Run) -> float:
    return run.requester.pool_left / len(run.requester.items)


@app.command()
def gold(seeds: int = 10, first_seed: int = FIRST_TEST_SEED) -> None:
    """How far the estimated quality of the labels is off after $15, and the final model's AUC."""

    def measure(dataset: str, market: str, seed: int) -> list[dict]:
        rows = []
        for labels, share in ((0, 0), (50, 0), (50, 0.2)):
            run, error = Run(dataset, market, seed, gold=labels, gold_share=share), None
            for _ in run.batches():
                if error is None and run.requester.spent >= 15:
                    error = _quality_error(run)
            rows.append(
                {"gold": labels, "share": share, "error": error, "AUC": run.true_auc(run.final_model())}
            )
        return [row | {"gain": row["AUC"] - rows[0]["AUC"]} for row in rows]

    frame = over_settings(measure, seeds, first_seed)
    print(
        frame.groupby(["gold", "share"]).agg({"error": "mean", "AUC": "mean", "gain": with_interval}).round(4)
    )


def _quality_error(run: Run) -> float:
    requester = run.requester
    shares = np.append(0, requester.batches.spent_after[:-1]) / requester.terms.budget_nanos
    truth = np.array([run.simulation.crowd.quality(share) for share in shares])
    bought = slice(requester.n_gold, None)
    errors = (
        label_quality(requester)[bought]
        - truth[requester.quality().evidence.batches, requester.levels[bought]]
    )
    return float(np.abs(errors).mean())


if __name__ == "__main__":
    app()
