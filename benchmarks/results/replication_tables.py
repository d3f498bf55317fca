"""The tables of docs/replication.md."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from shipped import Shipped

from alp_agents.payment.mtr import AlpMtr
from alp_bench.analysis.run import Run
from alp_bench.planning.players import HINDSIGHT, SLOW
from alp_bench.planning.reference import MAIN_SUITES
from alp_bench.planning.suites import FAST, SUITES
from alp_bench.report import tables
from alp_bench.report.cells import AUC, GAIN, PERCENT, p_text, plain, with_interval
from alp_gym.support.money import from_nanos

PAPER_FINDS = {
    "omissions": "worse or alike",
    "single-cv": "worse or alike",
    "history": "worse or alike",
    "regulation": "slightly worse",
    "opening": "shorter is often better, not significantly",
    **dict.fromkeys(("rules", "measures", "stopping", "gold", "folds"), "not tried"),
}


def gains(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "Area gain": with_interval(rows, "area_gain", GAIN),
        "p": rows["p_area"].map(p_text),
        "Final AUC gain": with_interval(rows, "final_auc_gain", GAIN),
    }


def full_over_fast(shipped: Shipped) -> pd.DataFrame:
    suites = [suite for suite in MAIN_SUITES if SLOW in shipped.run(suite).repetitions]
    boards = [shipped.run(suite).view(FAST, only=[SLOW]).leaderboard.assign(suite=suite) for suite in suites]
    rows = pd.concat(boards, ignore_index=True).query("agent == @SLOW")
    return pd.DataFrame({"Suite": rows["suite"], "Repetitions": rows["repetitions"]} | gains(rows))


def beside_the_paper(suite: str, test: str, shipped: Shipped) -> pd.DataFrame:
    run = shipped.run(suite).view(only=(SLOW, FAST))
    shown = tables.savings(run, intervals=False)
    columns = shown[["Data", "Market", "The paper's alp-mtr"]].copy()
    counts = {name: run.repetitions[name] for name in (SLOW, FAST) if name in run.repetitions}
    for name, n in counts.items():
        columns[f"{name}, n = {n}"] = shown[name]
        if n < counts[FAST]:
            columns[f"{FAST}, n = {n}"] = tables.savings(run.view(repetitions=n), intervals=False)[FAST]
    rows = pd.concat([run.summary, run.leaderboard])
    for name in counts:
        own = rows[rows["agent"] == name].reset_index()
        columns[f"Area gain, {name}"] = plain(own["area_gain"], GAIN) + " (" + own[test].map(p_text) + ")"
    return columns


def variants(shipped: Shipped) -> pd.DataFrame:
    """Each variant of an agent against that agent with its defaults."""
    parts = []
    for run, finding in PAPER_FINDS.items():
        default = SUITES[run].agents[0]
        rows = shipped.run(run).view(default, only=SUITES[run].agents).leaderboard.query("agent != @default")
        names = {
            "Suite": run,
            "Size": _size(shipped.run(run), rows),
            "Variant": rows["agent"],
            "The paper": finding,
        }
        parts.append(pd.DataFrame(names | gains(rows) | {"Spent": plain(rows["spent"], ".0f").radd("$")}))
    return pd.concat(parts)


def conditions(shipped: Shipped) -> pd.DataFrame:
    parts = []
    for run in [
        "batch-5",
        "batch-10",
        "batch-15",
        "batch-20",
        "five-payments",
        "repeated-labeling",
    ]:
        rows = (
            shipped.run(run).view(only=[name for name in shipped.run(run).full if FAST in name]).leaderboard
        )
        rows = rows[rows["agent"].str.startswith(FAST)]
        names = {"Run": run, "Size": _size(shipped.run(run), rows), "Agent": rows["agent"]}
        figures = {
            "The paper's saving": plain(rows["paper_saving"], PERCENT),
            "Saving": with_interval(rows, "saving", PERCENT),
            "Area": plain(rows["area"], AUC),
            "Area gain": with_interval(rows, "area_gain", GAIN),
            "p": rows["p_area"].map(p_text),
        }
        parts.append(pd.DataFrame(names | figures))
    return pd.concat(parts)


def _size(results: Run, rows: pd.DataFrame) -> pd.Series:
    settings = results.settings
    datasets = {setting.dataset for setting in settings}
    where = f"{len(settings)} settings" + (f" of {settings[0].dataset}" if len(datasets) == 1 else "")
    budget = from_nanos(settings[0].terms.budget_nanos)
    size = (str(settings[0]) if len(settings) == 1 else where) + " × " + rows["repetitions"].astype(str)
    return size if budget == 150 else size + f", ${budget:.0f}"


def best_decisions(shipped: Shipped) -> pd.DataFrame:
    results = shipped.run("paper").view(only=(SLOW, FAST, HINDSIGHT))
    rows = results.summary.query("market == 'fixed' and agent in (@SLOW, @FAST)")
    fixed = {setting.dataset: setting for setting in results.settings if setting.market == "fixed"}
    shares = []
    for row in rows.itertuples():
        episodes = results.stored(fixed[row.dataset], row.agent)[0]
        levels = np.concatenate([episode.levels[AlpMtr.opening_batches :] for episode in episodes])
        shares.append(" / ".join(f"{share:.1%}" for share in np.bincount(levels) / len(levels)))
    published = {
        "spam": ("54.5% / 29.1% / 16.4%", "79.6%"),
        "mushroom": ("51.3% / 31.5% / 17.2%", "77.6%"),
        "pendigits": ("63.7% / 24.5% / 11.8%", "79.3%"),
    }
    return pd.DataFrame(
        {
            "Data": rows["dataset"],
            "Agent": rows["agent"],
            "Repetitions": rows["repetitions"],
            "Best / second / worst": shares,
            "In the paper": [published[dataset][0] for dataset in rows["dataset"]],
            "Hindsight's saving over it": with_interval(rows, "gap", PERCENT),
            "The paper's oracle": [published[dataset][1] for dataset in rows["dataset"]],
        }
    )


TABLES: dict[str, Callable[[Shipped], pd.DataFrame]] = {
    "paper": partial(beside_the_paper, "paper", "p_area_bca"),
    **{suite: partial(beside_the_paper, suite, "p_area") for suite in ("switching", "svm", "bagging")},
    "full-over-fast": full_over_fast,
    "variants": variants,
    "conditions": conditions,
    "best-decisions": best_decisions,
}
