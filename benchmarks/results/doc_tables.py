"""The tables of docs/results.md."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alp_agents.payment.mtr import AlpMtr
from alp_bench.analysis.run import Run
from alp_bench.planning.players import SLOW
from alp_bench.planning.reference import ADAPTIVE, MAIN_SUITES, REFERENCE_RUNS
from alp_bench.planning.suites import FAST, SUITES
from alp_bench.report import tables
from alp_bench.report.tables import AUC, GAIN, NOTHING, PERCENT, p_values, plain, with_interval
from alp_bench.storage.store import Store
from alp_gym.support.money import from_nanos

PAPER_FINDS = {
    "omissions": "worse or alike",
    "single-cv": "worse or alike",
    "history": "worse or alike",
    "regulation": "slightly worse",
    "opening": "shorter is often better, not significantly",
    **dict.fromkeys(("rules", "measures", "stopping", "gold", "folds"), "not tried"),
}


class Stored:
    """The reference runs, as far as their episodes are stored."""

    def __init__(self, store: Store, folder: Path | None) -> None:
        self._store, self.folder = store, folder
        self._results: dict[Any, Run] = {}

    def results(self, run: str, only: Collection[str] = (), **changes: Any) -> Run:
        """`changes` may give another `baseline` or fewer `repetitions`."""
        key = (run, *only, *changes.items())
        if key not in self._results:
            described = REFERENCE_RUNS[run].plan(tables=self.folder or Path()).description() | changes
            kept = (*only, described["baseline"]) if only else described["entries"]
            described["entries"] = {name: keys for name, keys in described["entries"].items() if name in kept}
            self._results[key] = Run(self._store, described)
        return self._results[key]

    def boards(self, runs: Collection[str], only: Collection[str] = (), **changes: Any) -> pd.DataFrame:
        """The runs' leaderboards, one under the other."""
        boards = [self.results(run, only, **changes).leaderboard.assign(run=run) for run in runs]
        return pd.concat(boards, ignore_index=True)


def leaderboard(stored: Stored) -> pd.DataFrame:
    rows = stored.boards(MAIN_SUITES).query("agent != 'uniform'")
    fewer = rows["repetitions"] < rows["repetitions"].max()
    rows["shown"] = with_interval(rows, "saving", ".0%") + (", n = " + rows["repetitions"].astype(str)).where(
        fewer, ""
    )
    order = rows.groupby("agent")["saving"].mean().sort_values(ascending=False).index
    table = rows.pivot(index="agent", columns="run", values="shown").reindex(index=order, columns=MAIN_SUITES)
    published = rows.groupby("run")["paper_saving"].first()
    table.loc["alp-mtr, as published"] = plain(published, PERCENT)
    return table.fillna(NOTHING).reset_index(names="Saving over uniform")


def main_suites(stored: Stored) -> pd.DataFrame:
    boards = [tables.leaderboard(stored.results(suite)).assign(Suite=suite) for suite in MAIN_SUITES]
    columns = ["Suite", "Agent", "Repetitions", "Saving", "Final AUC", "Area gain", "p", "Worse in"]
    return pd.concat(boards)[columns]


def _gains(rows: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "Area gain": with_interval(rows, "area_gain", GAIN),
        "p": p_values(rows["p_area"]),
        "Final AUC gain": with_interval(rows, "final_auc_gain", GAIN),
    }


def over_fast(*runs: str, agents: Collection[str] = ADAPTIVE) -> Callable[[Stored], pd.DataFrame]:
    def table(stored: Stored) -> pd.DataFrame:
        rows = stored.boards(runs, agents, baseline=FAST).query("agent != @FAST")
        names = {"Run": rows["run"], "Agent": rows["agent"], "Repetitions": rows["repetitions"]}
        return pd.DataFrame(names | _gains(rows))

    return table


def beside_the_paper(suite: str) -> Callable[[Stored], pd.DataFrame]:
    def table(stored: Stored) -> pd.DataFrame:
        results = stored.results(suite)
        shown = tables.savings(results, intervals=False)
        columns = shown[["Data", "Market", "The paper's alp-mtr"]].copy()
        counts = {
            name: len(results.repetitions[name]) for name in (SLOW, FAST) if name in results.repetitions
        }
        for name, n in counts.items():
            columns[f"{name}, n = {n}"] = shown[name]
            if n < counts[FAST]:
                paired = stored.results(suite, [FAST], repetitions=n)
                columns[f"{FAST}, n = {n}"] = tables.savings(paired, intervals=False)[FAST]
        rows = pd.concat([results.summary, results.leaderboard])
        for name in counts:
            own = rows[rows["agent"] == name].reset_index()
            tested = (" (" + p_values(own["p_area"]) + ")").where(own["p_area"].notna(), "")
            columns[f"Area gain, {name}"] = plain(own["area_gain"], GAIN) + tested
        return columns

    return table


def variants(stored: Stored) -> pd.DataFrame:
    """Each variant of an agent against that agent with its defaults."""
    parts = []
    for run, finding in PAPER_FINDS.items():
        default = SUITES[run].agents[0]
        rows = stored.results(run, SUITES[run].agents, baseline=default).leaderboard.query(
            "agent != @default"
        )
        names = {
            "Suite": run,
            "Size": _size(stored.results(run), rows),
            "Variant": rows["agent"],
            "The paper": finding,
        }
        parts.append(pd.DataFrame(names | _gains(rows) | {"Spent": plain(rows["spent"], ".0f").radd("$")}))
    return pd.concat(parts)


def conditions(stored: Stored) -> pd.DataFrame:
    parts = []
    for run in [
        "batch-5",
        "batch-10",
        "batch-15",
        "batch-20",
        "five-payments",
        "repeated-labeling",
        "svm",
        "bagging",
    ]:
        rows = stored.results(run).leaderboard
        rows = rows[rows["agent"].str.startswith(FAST)]
        names = {"Run": run, "Size": _size(stored.results(run), rows), "Agent": rows["agent"]}
        figures = {
            "The paper's saving": plain(rows["paper_saving"], PERCENT),
            "Saving": with_interval(rows, "saving", PERCENT),
            "Area": plain(rows["area"], AUC),
            "Area gain": with_interval(rows, "area_gain", GAIN),
            "p": p_values(rows["p_area"]),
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


def best_decisions(stored: Stored) -> pd.DataFrame:
    results = stored.results("paper")
    rows = results.summary.query("market == 'fixed' and agent in (@SLOW, @FAST)")
    fixed = {setting.dataset: setting for setting in results.settings if setting.market == "fixed"}
    shares = []
    for row in rows.itertuples():
        episodes = [results.stored(fixed[row.dataset], row.agent, each)[0] for each in range(row.repetitions)]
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


TABLES: dict[str, Callable[[Stored], pd.DataFrame]] = {
    "leaderboard": leaderboard,
    "main-suites": main_suites,
    "over-fast": over_fast(*MAIN_SUITES),
    "full-over-fast": over_fast(*MAIN_SUITES, agents=[SLOW]),
    "shocks": lambda stored: tables.against_hindsight(stored.results("shocks")),
    "transfer": over_fast("budget-50", "budget-500", "dearest", "five-payments", "svm"),
    "other-tables": over_fast(*(name for name, run in REFERENCE_RUNS.items() if run.table)),
    "paper": beside_the_paper("paper"),
    "switching": beside_the_paper("switching"),
    "variants": variants,
    "conditions": conditions,
    "best-decisions": best_decisions,
}
