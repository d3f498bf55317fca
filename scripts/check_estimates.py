"""Set the fusion and its estimates against the truth, for the tables of docs/fusion.md.

python scripts/check_estimates.py [recorded] [workers] [broken] [hard] [span]
"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr, ttest_rel

from alp_bench.report.cells import p_text
from alp_gym.buyer.fusion import FUSIONS
from alp_gym.buyer.ledger import Answers, Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.terms import Terms
from alp_gym.datasets.recorded import RECORDED, load_recorded
from alp_gym.learners import make_learner
from alp_gym.sources_env import LabelSourcesEnv
from alp_gym.support.seeding import FIRST_TEST_SEED
from alp_gym.world.crowds.base import Pool
from alp_gym.world.crowds.recorded import RecordedCrowd

SEEDS = range(FIRST_TEST_SEED, FIRST_TEST_SEED + 20)
PLENTY = 1e6
TRUSTED = 100
MOST_ITEMS = 2000
Row = dict[str, Any]


def buy(crowd: Any, requester: Requester, source: int, items: Any) -> None:
    if len(items := np.asarray(items)[requester.open_to(source)[items]]):
        cost = len(items) * requester.terms.item_nanos(source)
        requester.record(source, crowd.answer(Request(source, items), requester), cost)


def buy_all_untrusted(crowd: Any, requester: Requester, most_answers: int = 255) -> None:
    items = np.arange(min(len(requester.items), MOST_ITEMS))
    for number, source in enumerate(requester.sources):
        for _ in range(min(source.max_answers, most_answers) * (not source.trusted)):
            buy(crowd, requester, number, items)


def against_truth(simulation: Any) -> pd.DataFrame:
    table = simulation.requester.estimates().sources.assign(truth=simulation.crowd.quality(0))
    table["held"] = table["truth"].between(table["low"], table["high"])
    return table.query("basis != 'trusted'")


def calibration_error(confidence: Any, right: Any) -> float:
    """The mean gap between confidence and the share that is right, in ten bins of equal width."""
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def recorded() -> Iterator[Row]:
    for name in RECORDED:
        env = LabelSourcesEnv(dataset=name, gold_labels=TRUSTED, budget=PLENTY)
        errors: dict[str, list[float]] = {fusion: [] for fusion in FUSIONS}
        tables, calibrations = [], []
        for seed, fusion in itertools.product(SEEDS, FUSIONS):
            simulation = env.simulate(seed, {"fusion": fusion})
            requester = simulation.requester
            buy_all_untrusted(simulation.crowd, requester)
            right = (requester.labels == simulation.crowd.truth[requester.rows])[TRUSTED:]
            errors[fusion].append(1 - right.mean())
            if fusion == "alp":
                tables.append(against_truth(simulation))
                calibrations.append(calibration_error(requester.probabilities().max(axis=1)[TRUSTED:], right))
        table, ours = pd.concat(tables), errors.pop("alp")
        yield {
            "Set": name,
            "Accuracy is off by": f"{(table['accuracy'] - table['truth']).abs().mean():.3f}",
            "Interval holds": f"{table['held'].mean():.0%}",
            "Calibration": f"{np.mean(calibrations):.3f}",
            "alp": f"{np.mean(ours):.3f}",
        } | {
            fusion: f"{np.mean(each):.3f} ({p_text(ttest_rel(ours, each).pvalue)})"
            for fusion, each in errors.items()
        }


def workers() -> Iterator[Row]:
    """On all of the set's songs, since no holdout is needed."""
    music = load_recorded("music")
    task, terms = music.task, Terms(music.sources, 10**15, n_classes=10, whole_batches=False)
    for n_trusted in (0, TRUSTED):
        correlations, held = [], []
        for seed in SEEDS:
            crowd = RecordedCrowd(music, Pool(task, np.arange(len(task.labels))), seed)
            gold = np.random.default_rng(seed).permutation(len(task.labels))[:n_trusted]
            learner = make_learner("auto", task.items, seed, task.n_classes)
            known = Answers(gold, task.labels[gold])
            requester = Requester(task.items, terms, learner, gold=known, offers=crowd.offers, fusion="alp")
            buy_all_untrusted(crowd, requester)
            ledger = requester.ledger
            truth = pd.Series(ledger.labels == task.labels[ledger.items]).groupby(ledger.workers).mean()
            table = requester.estimates().workers.droplevel("source").query("answers >= 30")
            correlations.append(spearmanr(table["accuracy"], truth[table.index]).statistic)
            held.append(truth[table.index].between(table["low"], table["high"]).mean())
        yield {
            "Trusted answers": n_trusted,
            "Workers": len(table),
            "Rank correlation": f"{np.mean(correlations):.3f}",
            "Interval holds": f"{np.mean(held):.0%}",
        }


def broken() -> Iterator[Row]:
    """The cheap source answers other items than the good one, and nothing is trusted."""
    good = {"source": "good", "price": 0.14, "kind": "crowd", "accuracy": 0.9}
    cases = {"constant": (900, 100), "one-sided": (300, 300), "inverted": (300, 300)}
    for dataset, (kind, (n_bad, n_good)) in itertools.product(("spam", "pendigits10"), cases.items()):
        env = LabelSourcesEnv(dataset=dataset, sources=[{"source": kind, "price": 0.02, "kind": kind}, good])
        results = []
        for seed in SEEDS:
            both, alone = env.simulate(seed, {}), env.simulate(seed, {})
            buy(both.crowd, both.requester, 0, n_good + np.arange(n_bad))
            for simulation in (both, alone):
                buy(simulation.crowd, simulation.requester, 1, np.arange(n_good))
                simulation.score()
            bad_worth, good_worth = both.requester.estimates().sources["worth"]
            results.append((bad_worth < 0.01, bad_worth < good_worth, both.auc, alone.auc))
        worthless, ranked, with_it, without = np.mean(results, axis=0)
        yield {
            "Data": dataset,
            "Cheap source": f"{kind}, {n_bad} of {n_bad + n_good:,} labels",
            "Worth under 0.01": f"{worthless * len(SEEDS):.0f} of {len(SEEDS)}",
            "Ranked lower": f"{ranked * len(SEEDS):.0f} of {len(SEEDS)}",
            "AUC": f"{with_it:.4f}",
            "AUC without it": f"{without:.4f}",
        }


def hard() -> Iterator[Row]:
    """Two crowds and a model answer 800 items each. Their items are the same ones, or all different."""
    sources = [
        {"source": "poor", "price": 0.02, "kind": "crowd", "accuracy": 0.72},
        {"source": "good", "price": 0.1, "kind": "crowd", "accuracy": 0.88},
        {"source": "model", "price": 0.001, "kind": "model", "accuracy": 0.85},
    ]
    # Two normal classes whose means are 0.74 apart have an AUC of 0.70.
    tasks = {"best AUC 0.70": (0.5, 0.74), "a class of 1%": (0.01, 2.0)}
    for (name, (share, distance)), (overlap, n_trusted) in itertools.product(
        tasks.items(), ((False, 0), (True, 0), (True, TRUSTED))
    ):
        rng = np.random.default_rng(0)
        labels = (rng.random(6000) < share).astype(int)
        features = rng.normal(size=(6000, 10)) + np.outer(labels, np.full(10, distance / 10**0.5))
        env = LabelSourcesEnv(dataset=(features, labels), sources=sources, gold_labels=n_trusted)
        tables = []
        for seed in SEEDS:
            simulation = env.simulate(seed, {})
            for source in range(len(sources)):
                items = np.arange(800) + 800 * source * (not overlap)
                buy(simulation.crowd, simulation.requester, source, items)
            tables.append(against_truth(simulation))
        table = pd.concat(tables)
        yield {
            "Task": name,
            "Items": "the same" if overlap else "different",
            "Trusted answers": n_trusted,
            "Interval holds": f"{table['held'].mean():.0%}",
            "Its width": f"{(table['high'] - table['low']).mean():.2f}",
        }


def traits(simulation: Any) -> Iterator[tuple[str, float]]:
    requester = simulation.requester
    buy_all_untrusted(simulation.crowd, requester, most_answers=2)
    ledger, chance = requester.ledger, 1 / requester.n_classes
    answers = pd.DataFrame({"source": ledger.sources, "item": ledger.items})
    answers["truth"] = simulation.crowd.truth[ledger.items]
    answers["wrong"] = ledger.labels != answers["truth"]
    answers["turn"] = answers.groupby(["source", "item"]).cumcount()
    for _, own in answers.groupby("source"):
        yield "Accuracy, from chance to perfect", 1 - own["wrong"].mean() / (1 - chance)
        yield "Error on the worst class, less the best", np.ptp(own.groupby("truth")["wrong"].mean())
    alike = (
        answers.pivot(index="item", columns=["source", "turn"], values="wrong")
        .astype(float)
        .corr()
        .to_numpy()
    )
    for correlation in alike[np.triu_indices_from(alike, 1)]:
        yield "Correlation of two answers' errors", correlation


def span() -> Iterator[Row]:
    plays = {
        "Recorded": [(name, SEEDS[:1]) for name in RECORDED],
        "Drawn": [(name, SEEDS) for name in ("spam", "pendigits10")],
    }
    found = pd.DataFrame(
        (kind, *trait)
        for kind, sets in plays.items()
        for name, seeds in sets
        for env in [LabelSourcesEnv(dataset=name)]
        for seed in seeds
        for trait in traits(env.simulate(seed, {"fusion": "majority"}))
    )
    for trait, own in found.groupby(1):
        quantiles = own.groupby(0)[2].quantile(np.array([0, 0.5, 1]))
        yield {"Least, median and most": trait} | {
            kind: ", ".join(f"{value:.2f}" for value in quantiles[kind]) for kind in plays
        }


if __name__ == "__main__":
    checks = {check.__name__: check for check in (recorded, workers, broken, hard, span)}
    for name in sys.argv[1:] or checks:
        for number, row in enumerate(checks[name]()):
            if not number:
                print(f"\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
            print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
