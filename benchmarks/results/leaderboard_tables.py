"""The tables of docs/results.md and the README."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from shipped import Shipped

from alp_bench.planning.players import HINDSIGHT, SLOW
from alp_bench.planning.reference import ADAPTIVE, GAIN_SEEDS, MAIN_SUITES, REFERENCE_RUNS
from alp_bench.planning.suites import FAST
from alp_bench.report import tables
from alp_bench.report.cells import GAIN, NOTHING, PERCENT, SCORE, as_markdown, p_text, plain, with_interval
from alp_bench.report.styles import shown

RANKED_SUITES = (*MAIN_SUITES, "hard")


def leaderboard(shipped: Shipped) -> str:
    boards = {suite: shipped.full(suite).leaderboard.set_index("agent") for suite in RANKED_SUITES}
    paper = boards["paper"]
    names = [
        *dict.fromkeys(name for board in boards.values() for name in board.index.drop(HINDSIGHT)),
        HINDSIGHT,
    ]
    table = pd.DataFrame(
        {f"Score, {suite}": plain(board["score"], SCORE) for suite, board in boards.items()}
        | {
            "Saving, paper": plain(paper["saving"], ".0%"),
            "Reached in": tables.leaderboard(shipped.full("paper")).set_index(paper.index)["Reached in"],
            "Final AUC": plain(paper["final_auc"], ".3f"),
        }
    ).loc[names]
    notes = {name: note for suite in RANKED_SUITES for name, note in shipped.run(suite).notes.items()}
    listed = "\n".join(f"- `{name}`: {notes[name]}" for name in names if name in notes)
    return f"{as_markdown(table.fillna(NOTHING).rename(index=shown).reset_index(names='Agent'))}\n\n{listed}"


def of_suite(suite: str, shipped: Shipped) -> pd.DataFrame:
    run = shipped.full(suite)
    worse = tables.against_baseline(run)["Worse in"]
    return tables.leaderboard(run).assign(**{"Worse in": worse}).fillna(NOTHING)


def leads(shipped: Shipped, over: str) -> pd.DataFrame:
    rows = shipped.pairs(
        [suite for suite in RANKED_SUITES if over in shipped.run(suite).repetitions],
        (*ADAPTIVE, "ppo-gain", "ppo-hard"),
        over,
    )
    rows["cell"] = with_interval(rows, "score_gain", "+z.1f") + (rows["p_score"] < 0.05).map(
        {True: " ✓", False: ""}
    )
    rows["run"] += ", n = " + rows["repetitions"].astype(str)
    table = rows.pivot(index="agent", columns="run", values="cell").loc[
        rows["agent"].unique(), rows["run"].unique()
    ]
    return table.fillna(NOTHING).reset_index(names=f"Lead over {over}")


def over_fast(runs: list[str], shipped: Shipped) -> pd.DataFrame:
    rows = shipped.pairs(runs, ADAPTIVE, FAST)
    rows["cell"] = plain(rows["area_gain"], GAIN) + (rows["p_area"] < 0.05).map({True: " ✓", False: ""})
    table = rows.pivot(index=["run", "repetitions"], columns="agent", values="cell").loc[
        runs, rows["agent"].unique()
    ]
    return table.fillna(NOTHING).reset_index(names=["Run", "Repetitions"])


def over_bayes(shipped: Shipped) -> pd.DataFrame:
    rows = pd.concat(shipped.pairs(["hard"], ["ppo-hard"], over) for over in ("ucb", "alp-bayes"))
    lead = with_interval(rows, "score_gain", "+z.1f")
    return pd.DataFrame(
        {"ppo-hard over": rows["over"], "Lead in score": lead, "p": rows["p_score"].map(p_text)}
    )


def gain_seeds(shipped: Shipped) -> pd.DataFrame:
    table = pd.DataFrame({"Training seed": range(len(GAIN_SEEDS))})
    for suite in ("paper", "random"):
        board = (
            shipped.run(f"gain-{suite}").leaderboard.set_index("agent").loc[list(GAIN_SEEDS)].reset_index()
        )
        pairs = shipped.pairs([f"gain-{suite}"], GAIN_SEEDS, SLOW)
        table[f"Saving, {suite}"] = with_interval(board, "saving", PERCENT)
        heading = f"Area over {SLOW}, {suite}, n = {pairs['repetitions'][0]}"
        table[heading] = plain(pairs["area_gain"], GAIN) + " (" + pairs["p_area"].map(p_text) + ")"
    return table


TABLES: dict[str, Callable[[Shipped], pd.DataFrame | str]] = {
    "leaderboard": leaderboard,
    **{f"suite-{suite}": partial(of_suite, suite) for suite in RANKED_SUITES},
    "over-mtr": partial(leads, over=SLOW),
    "over-ucb": partial(leads, over="ucb"),
    "over-bayes-hard": over_bayes,
    "gain-seeds": gain_seeds,
    "shocks": lambda shipped: tables.against_hindsight(shipped.full("shocks")),
    "transfer": partial(
        over_fast,
        [
            *("budget-50", "budget-500", "dearest", "five-payments", "svm-transfer"),
            *(name for name, run in REFERENCE_RUNS.items() if run.table),
        ],
    ),
}
