"""The figures of docs/campaign-measurements.md.

Each is from real campaigns in a temporary folder. Their pool, crowd and holdout are those of an episode of
`LabelSources-v0` with the same seed.
"""

import json
import tempfile
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from alp_agents import make_agent
from alp_agents.campaign import Campaign
from alp_agents.episode import play
from alp_gym.buyer.ledger import Request
from alp_gym.datasets import PAPER_TASKS, RECORDED
from alp_gym.learners import make_learner
from alp_gym.support.seeding import FIRST_TEST_SEED

MARKETS = ("asymptotic", "concave", "fixed", "random")
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


class Trial:
    """A campaign, and the hidden side of an episode to answer it."""

    def __init__(self, keywords: dict[str, Any], seed: int, n_gold: int = 0, **options: Any) -> None:
        self.env = gym.make("LabelSources-v0", max_holdout=3000, **keywords)
        self.env.reset(seed=seed)
        self.simulation = simulation = self.env.get_wrapper_attr("simulation")
        requester, task = simulation.requester, self.env.get_wrapper_attr("scenario").task_for(seed)
        self.holdout = task.items.take(simulation.holdout.rows)
        self.truth = task.labels[simulation.holdout.rows]
        self.names = [source.name for source in requester.sources]
        sources = [
            {"source": s.name, "price": s.price, "max_answers": s.max_answers, "trusted": s.trusted}
            for s in requester.sources
        ]
        options |= {"payments": requester.payments} if "market" in keywords else {"sources": sources}
        if n_gold:
            options["gold"] = pd.DataFrame({"id": range(n_gold), "label": simulation.crowd.truth[:n_gold]})
        self._folder = tempfile.TemporaryDirectory()
        self.campaign = Campaign.start(
            self._folder.name,
            requester.items.frame().rename_axis("id").reset_index(),
            classes=range(task.n_classes),
            budget=requester.budget,
            kinds={str(column.name): column.kind for column in requester.items.columns},
            seed=seed,
            keep_order=True,
            **options,
        )

    def rounds(self) -> Iterator[None]:
        """Buys a batch each time. A task for which no answer was recorded is cancelled."""
        requester = self.simulation.requester
        while batch := self.campaign.next():
            source, rows = self.names.index(batch.source), batch.items["id"].to_numpy(int)
            if len(answered := rows[requester.open_to(source)[rows]]):
                self.simulation.buy(Request(source, answered))
                _, answers, _ = requester.ledger.purchase(requester.ledger.n_purchases - 1)
                workers = np.where(answers.workers < 0, "", answers.workers.astype(str))
                table = pd.DataFrame({"id": answers.items, "label": answers.labels, "worker": workers})
                self.campaign.add(table, batch=batch.number)
            if len(answered) < len(rows):
                self.campaign.cancel()
            yield

    def finish(self) -> Trial:
        list(self.rounds())
        return self

    def auc(self) -> float:
        return self.auc_of(self.campaign.model().predict_proba(self.holdout.frame()))

    def auc_of(self, scores: np.ndarray) -> float:
        scores = scores[:, 1] if scores.shape[1:] == (2,) else scores
        return float(roc_auc_score(self.truth, scores, multi_class="ovr"))


def collect(measure: Callable[..., list[dict]], jobs: list[tuple], store: Path | None) -> pd.DataFrame:
    """With a `store`, an interrupted run continues."""
    done = dict(map(json.loads, store.read_text().splitlines())) if store and store.exists() else {}
    for job in jobs:
        if repr(job) not in done:
            done[repr(job)] = measure(*job)
            if store:
                with store.open("a") as file:
                    print(json.dumps([repr(job), done[repr(job)]]), file=file)
    return pd.DataFrame([row | {"job": repr(job)} for job in jobs for row in done[repr(job)]])


def with_interval(values: pd.Series) -> str:
    from scipy.stats import t

    return f"{values.mean():+.4f} ± {t.ppf(0.975, len(values) - 1) * values.sem():.4f}"


def against_the_environment(setting: str, keywords: dict[str, Any], seed: int) -> list[dict]:
    trial = Trial(keywords, seed).finish()
    accounts = trial.campaign.accounts()
    learner = {"learner": accounts.setup.learner, "learner_options": accounts.setup.learner_options}
    same, usual = (
        play(
            gym.make("LabelSources-v0", max_holdout=3000, **keywords, **each), make_agent("alp-select"), seed
        )
        for each in (learner, {})
    )
    auc = trial.auc()
    gains = {"over the same learner": auc - same.auc[-1], "over its own learner": auc - usual.auc[-1]}
    return [{"setting": setting, "AUC": auc, "rounds": len(accounts.posted_batches), **gains}]


def show_comparison(frame: pd.DataFrame) -> None:
    gains = dict.fromkeys(["over the same learner", "over its own learner"], with_interval)
    print(
        frame.groupby("setting").agg({"AUC": "mean", "rounds": ["min", "max"], **gains}).round(4).to_string()
    )


@app.command()
def recorded(seeds: int = 10, first_seed: int = FIRST_TEST_SEED, store: Path | None = None) -> None:
    """Campaigns on the recorded answers, with a person carrying every batch, against `alp-select`."""
    jobs = [(name, {"dataset": name}, first_seed + n) for n, name in product(range(seeds), RECORDED)]
    show_comparison(collect(against_the_environment, jobs, store))


@app.command()
def growth(
    budget: float = 150,
    table: str | None = None,
    target: str | None = None,
    seeds: int = 3,
    first_seed: int = FIRST_TEST_SEED,
    store: Path | None = None,
) -> None:
    """What growing batches cost, against the small steps of `alp-select`, with payments as the sources."""
    jobs = [
        (name, {"dataset": name, "target": target, "market": market, "budget": budget}, first_seed + n)
        for n, name, market in product(range(seeds), [table] if table else PAPER_TASKS, MARKETS)
    ]
    show_comparison(collect(against_the_environment, jobs, store))


@app.command()
def dropping(seeds: int = 2, first_seed: int = FIRST_TEST_SEED, store: Path | None = None) -> None:
    """The final model's gain in AUC over a model of the plain majorities, which weighs all labels alike."""

    def measure(agent: str, dataset: str, market: str, seed: int) -> list[dict]:
        trial = Trial({"dataset": dataset, "market": market}, seed, agent=agent).finish()
        setup, voting = trial.campaign.accounts().setup, trial.campaign.export().dropna(subset="majority")
        learner = make_learner(setup.learner, trial.simulation.requester.items, seed, **setup.learner_options)
        learner.fit(voting["id"].to_numpy(int), voting["majority"].to_numpy(int))
        return [
            {
                "agent": agent,
                "gain": trial.auc() - trial.auc_of(learner.score(learner.prepare(trial.holdout))),
            }
        ]

    jobs = product(("alp-select", "uniform"), PAPER_TASKS, MARKETS, range(first_seed, first_seed + seeds))
    print(collect(measure, list(jobs), store).groupby("agent")["gain"].agg(["size", with_interval, "min"]))


@app.command()
def gold(seeds: int = 2, first_seed: int = FIRST_TEST_SEED, store: Path | None = None) -> None:
    """What 50 gold labels add to the final model's AUC."""

    def measure(dataset: str, market: str, seed: int) -> list[dict]:
        keywords = {"dataset": dataset, "market": market}
        none, given, mixed = (
            Trial(keywords, seed, count, gold_share=share).finish().auc()
            for count, share in ((0, 0), (50, 0), (50, 0.2))
        )
        return [{"gold": given - none, "with gold_share=0.2": mixed - none}]

    jobs = list(product(PAPER_TASKS, MARKETS, range(first_seed, first_seed + seeds)))
    print(collect(measure, jobs, store).drop(columns="job").apply(with_interval))


def advice_settings(seed: int) -> dict[str, dict[str, Any]]:
    """Campaigns that go on gaining, and campaigns that are soon flat."""
    rng = np.random.default_rng(seed)
    budget = float(rng.choice([50, 150, 500]))

    def gaussian(rows: int, columns: int, share: float, distance: float) -> tuple[np.ndarray, np.ndarray]:
        labels = rng.random(rows) < share
        return rng.normal(size=(rows, columns)) + labels[:, None] * distance / np.sqrt(columns), labels

    def crowd(accuracy: float) -> list[dict[str, Any]]:
        return [{"source": "crowd", "price": 0.05, "kind": "crowd", "accuracy": accuracy}]

    return {
        **{name: {"dataset": name, "market": MARKETS[seed % 4], "budget": budget} for name in PAPER_TASKS},
        "generated task and sources": {"dataset": "synthetic", "budget": budget},
        "30 weak features": {"dataset": gaussian(8000, 30, 0.5, 2), "sources": crowd(0.8), "budget": budget},
        "a class of 1%": {
            "dataset": gaussian(15_000, 8, 0.01, 2.5),
            "sources": crowd(0.97),
            "budget": budget,
        },
        **{name: {"dataset": name} for name in RECORDED},
    }


@app.command()
def advice(seeds: int = 10, first_seed: int = FIRST_TEST_SEED, store: Path | None = None) -> None:
    """The status after every round, against what the campaign then gained."""

    def measure(setting: str, seed: int) -> list[dict]:
        trial, rows = Trial(advice_settings(seed)[setting], seed), []
        for _ in trial.rounds():
            status = trial.campaign.status()
            row = {"setting": setting, "spent": status.money.spent, "stop": status.should_stop}
            if status.progress:
                row |= {"true": trial.auc(), "estimate": status.auc, "noisy": status.progress.noisy_auc}
            rows.append((row, status))
        last = rows[-1][0]
        for row, status in rows[:-1]:
            if forecast := status.forecast(last["spent"] - row["spent"]):
                row |= forecast._asdict()
        return [
            row | {"to gain": last["true"] - row.get("true", 0.5), "share": row["spent"] / last["spent"]}
            for row, _ in rows
        ]

    seed_range = range(first_seed, first_seed + seeds)
    frame = collect(measure, [(name, seed) for seed in seed_range for name in advice_settings(0)], store)
    frame = frame.assign(
        held=frame["to gain"].between(frame["low"], frame["high"]).where(frame["gain"].notna()).astype(float),
        width=frame["high"] - frame["low"],
        miss=(frame["gain"] - frame["to gain"]).abs(),
        no_gain_miss=frame["to gain"].abs().where(frame["gain"].notna()),
        auc_error=(frame["estimate"] - frame["true"]).abs().where(frame["gain"].notna()),
        noisy_error=(frame["noisy"] - frame["true"]).abs().where(frame["gain"].notna()),
    )
    means = ["held", "width", "miss", "no_gain_miss", "auc_error", "noisy_error"]
    print(
        pd.concat([frame, frame.assign(setting="all")]).groupby("setting")[means].mean().round(3).to_string()
    )
    campaigns = frame.groupby("job").apply(_advice_in)
    flat = campaigns[campaigns["flat"]]
    print(
        f"{campaigns['wrong'].sum()} of {len(campaigns)} were ever told to stop with more than 0.01 to gain."
    )
    print(
        f"{flat['in time'].sum()} of the {len(flat)} flat ones were told to stop with a quarter of the "
        "money left."
    )


def _advice_in(rounds: pd.DataFrame) -> pd.Series:
    """A campaign is flat if no model after a quarter of the money was 0.005 short of the last."""
    stops = rounds[rounds["stop"]]
    return pd.Series(
        {
            "wrong": (stops["to gain"] > 0.01).any(),
            "flat": rounds["to gain"][rounds["share"] >= 0.25].max() < 0.005,
            "in time": (stops["share"] <= 0.75).any(),
        }
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    app()
