"""A run as tables of text, for the terminal, the page, Markdown and LaTeX."""

from typing import Any, NamedTuple

import pandas as pd

from alp_bench.analysis.run import Run
from alp_bench.planning.players import HINDSIGHT, UNIFORM
from alp_bench.report.cells import AUC, GAIN, NOTHING, PERCENT, SCORE, p_text, plain, with_interval
from alp_bench.report.styles import shown
from alp_bench.report.verdict import about, verdict

SCORED = (
    "The score is the area under AUC against spend, scaled in each setting so that uniform is 0 and "
    "hindsight 100. Hindsight knows the market, and is no agent. IQM is the mean of the middle half of the "
    "episodes' scores. "
)
UNSCORED = "Agents are ranked by area, which is mean AUC over the budget. "
LEARNED = "What the agents learned from"
NOTES = {
    "Leaderboard": (
        "Improvement is the probability that an episode beats one of the baseline's. The saving is in "
        "the spend that reaches the baseline's best AUC, and counts as 0 where that is reached late "
        "or never."
    ),
    "Against the baseline": (
        "p is the paired t test of the gain in area. An agent is behind where its mean area is below the "
        "baseline's, and worse where the whole interval is. The worst setting has the lowest gain."
    ),
    "Each pair": "The row's lead over the column, on the repetitions that both have. A star marks p < 0.05.",
    "AUC by spend": "Means over the settings. A percentage is a share of the budget.",
    "Saving by setting": (
        "'Late' and 'never' say when the baseline's best AUC was reached. A column for the paper holds "
        "alp-mtr's saving over uniform in Geva, Saar-Tsechansky and Lustiger (2019)."
    ),
    "Across training seeds": "These intervals are across training seeds; all others are across repetitions.",
    "Against hindsight": (
        "The gap is hindsight's saving over the agent. Area lost is between the two curves, from the "
        "market's first jump on. An agent has moved if it changes to hindsight's new level and stays "
        "there."
    ),
    "Every setting": "Any payments are shown as shares of the batches.",
}


class Section(NamedTuple):
    title: str
    note: str
    table: pd.DataFrame
    labels: int = 1
    """How many of the columns name the rows."""


def sections(run: Run, spends: Any = None) -> list[Section]:
    """An agent with fewer repetitions is in a leaderboard of its own, where every agent has as few."""
    full = run if len(run.full) == len(run.repetitions) else run.view(only=run.full)
    board = full.leaderboard
    made = [Section("Leaderboard", _leaderboard_note(full), leaderboard(full), 2)]
    if len(noted := run.leaderboard.query("note != ''")):
        made.append(Section(LEARNED, "", pd.DataFrame({"Agent": noted["agent"], "Note": noted["note"]}), 2))
    made += [Section(title, note, leaderboard(view), 2) for title, note, view in fewer_repetitions(run)]
    tables = {
        "Against the baseline": against_baseline(full),
        "Each pair": each_pair(run),
        "AUC by spend": auc_by_spend(full, spends),
        "Saving by setting": savings(full),
        "Across training seeds": _across_players(board[board["players"] > 1]),
        "Against hindsight": against_hindsight(full) if HINDSIGHT in full.repetitions else pd.DataFrame(),
        "Every setting": _every_setting(run),
    }
    labels = {"Saving by setting": 2, "Every setting": 2}
    return made + [
        Section(title, NOTES[title], table, labels.get(title, 1))
        for title, table in tables.items()
        if len(table)
    ]


def fewer_repetitions(run: Run) -> list[tuple[str, str, Run]]:
    made = []
    for count in sorted(set(run.repetitions.values()), reverse=True)[1:]:
        names = " and ".join(name for name, own in run.repetitions.items() if own == count)
        view = run.view(
            repetitions=count, only=[name for name, own in run.repetitions.items() if own >= count]
        )
        title = f"On the first {count} repetitions" if count > 1 else "On the first repetition"
        made.append(
            (
                title,
                f"No more are stored for {names}, which the other tables and figures therefore do not rank.",
                view,
            )
        )
    return made


def leaderboard(run: Run) -> pd.DataFrame:
    board = run.leaderboard
    is_baseline = board["agent"] == run.baseline
    if run.has_scores:
        is_scale = board["agent"].isin([UNIFORM, HINDSIGHT])
        first = {
            "Score": with_interval(board, "score", SCORE).mask(is_scale, plain(board["score"], SCORE)),
            "IQM": with_interval(board, "score_iqm", SCORE).mask(is_scale, plain(board["score_iqm"], SCORE)),
        }
    else:
        first = {"Area": with_interval(board, "area", AUC)}
    return pd.DataFrame(
        {
            "Rank": plain(board["rank"], ".0f"),
            "Agent": board["agent"].map(shown),
            **first,
            "Improvement": with_interval(board, "improvement", ".0%").mask(is_baseline, NOTHING),
            "Saving": with_interval(board, "saving", PERCENT).mask(is_baseline, "baseline"),
            "Reached in": _of_settings(run, board["settings_reached"]).mask(is_baseline, NOTHING),
            "Final AUC": with_interval(board, "final_auc", AUC),
        }
    )


def against_baseline(run: Run) -> pd.DataFrame:
    board = run.leaderboard.query("agent != @run.baseline")
    table = pd.DataFrame(
        {
            "Agent": board["agent"].map(shown),
            "Area gain": with_interval(board, "area_gain", GAIN),
            "p": board["p_area"].map(p_text),
            "Behind in": _of_settings(run, board["settings_behind"]),
            "Worse in": _of_settings(run, board["settings_worse"]),
            "Worst setting": board["worst_setting"].astype(object)
            + ": "
            + with_interval(board, "worst_area_gain", GAIN),
            "ms per decision": plain(board["ms_per_decision"].mask(board["agent"] == HINDSIGHT), ",.2f"),
        }
    )
    return table if len(run.settings) > 1 else table.drop(columns="Worst setting")


def each_pair(run: Run) -> pd.DataFrame:
    pairs, measure = run.pairs, "score" if run.has_scores else "area"
    if not len(pairs):
        return pd.DataFrame()
    cells = plain(pairs[f"{measure}_gain"], "+z,.1f" if run.has_scores else GAIN)
    cells = cells.mask(pairs[f"p_{measure}"] < 0.05, cells + "*")
    names = list(dict.fromkeys(pairs["agent"]))
    table = pairs.assign(cell=cells).pivot(index="agent", columns="over", values="cell").loc[names, names]
    return (
        table.fillna(NOTHING)
        .rename_axis(index=f"Lead in {measure}", columns=None)
        .reset_index(allow_duplicates=True)
    )


def auc_by_spend(run: Run, spends: Any = None) -> pd.DataFrame:
    means = run.auc_at(spends).pivot_table("auc", "agent", "at", sort=False).loc[run.leaderboard["agent"]]
    return (
        means.apply(plain, form=AUC)
        .rename(index=shown)
        .rename_axis(index="Agent", columns=None)
        .reset_index()
    )


def savings(run: Run, intervals: bool = True) -> pd.DataFrame:
    """A column per agent beside the paper's, and a last row of means."""
    means = run.leaderboard.assign(dataset="Mean", market="", reached="in time")
    rows = pd.concat([run.summary, means][: 1 + (len(run.settings) > 1)], ignore_index=True)
    cells = with_interval(rows, "saving", PERCENT) if intervals else plain(rows["saving"], PERCENT)
    rows["cell"] = cells.where(rows["reached"] == "in time", rows["reached"])
    by_agent = {name: each.reset_index() for name, each in rows.groupby("agent")}
    first = by_agent[run.baseline]
    columns = {"Data": first["dataset"], "Market": first["market"]}
    if first["paper_saving"].notna().any():
        columns["The paper's alp-mtr"] = plain(first["paper_saving"], PERCENT)
    agents = {shown(name): by_agent[name]["cell"] for name in means["agent"] if name != run.baseline}
    return pd.concat([pd.DataFrame(columns), pd.DataFrame(agents)], axis=1)


def against_hindsight(run: Run) -> pd.DataFrame:
    board = run.leaderboard.query("agent != @HINDSIGHT")
    table = pd.DataFrame(
        {
            "Agent": board["agent"],
            "Best decisions": with_interval(board, "best_decisions", PERCENT),
            "Gap": with_interval(board, "gap", PERCENT),
            "Area lost after a change": with_interval(board, "area_lost", AUC),
            "Moved": plain(board["moved"], ".0%"),
            "Batches to move": with_interval(board, "batches_to_move", ".1f"),
        }
    )
    return table.loc[:, (table != NOTHING).any()]


def as_text(run: Run, spends: Any = None) -> str:
    full = run if len(run.full) == len(run.repetitions) else run.view(only=run.full)
    parts = [f"{run.title}\n{about(run)}"]
    if len(run.settings) > 1 and len(full.repetitions) > 1:
        parts.append(f"Saving over {run.baseline}\n{savings(full, intervals=False).to_string(index=False)}")
    if spends:
        parts.append(f"AUC by spend\n{auc_by_spend(full, spends).to_string(index=False)}")
    for title, _, view in [*fewer_repetitions(run), ("Leaderboard", "", full)]:
        board = leaderboard(view).drop(columns=["IQM", "Improvement"], errors="ignore")
        board["Final AUC"] = plain(view.leaderboard["final_auc"], AUC)
        board["Area gain"] = plain(view.leaderboard["area_gain"], GAIN)
        board["p"] = view.leaderboard["p_area"].map(p_text).mask(board["Saving"] == "baseline", NOTHING)
        parts.append(f"{title}\n{board.to_string(index=False)}")
    parts.append("\n".join(f"{name}: {note}" for name, note in run.notes.items() if name in run.repetitions))
    parts += [f"{name} has no complete repetition yet." for name in run.unfinished]
    if HINDSIGHT not in run.repetitions and run.settings[0].terms.whole_batches:
        parts.append("A run with --hindsight also has scores, and the simple rules mid-pay and ucb.")
    return "\n\n".join(filter(None, [*parts, verdict(run)]))


def _leaderboard_note(run: Run) -> str:
    note = (SCORED if run.has_scores else UNSCORED) + NOTES["Leaderboard"]
    unscored = run.summary.query("agent == @run.baseline and score != score")
    if run.has_scores and len(unscored):
        names = "; ".join(unscored["dataset"] + ", " + unscored["market"])
        note += f" The score leaves out the settings in which hindsight is no better than uniform: {names}."
    return note


def _every_setting(run: Run) -> pd.DataFrame:
    summary = run.summary
    is_baseline = summary["agent"] == run.baseline
    fewer = summary["repetitions"].map(", n = {}".format).mask(summary["agent"].isin(run.full), "")
    return pd.DataFrame(
        {
            "Setting": summary["dataset"] + ", " + summary["market"],
            "Agent": summary["agent"].map(shown) + fewer,
            "Final AUC": with_interval(summary, "final_auc", AUC),
            "Area": with_interval(summary, "area", AUC),
            "Area gain": with_interval(summary, "area_gain", GAIN).mask(is_baseline, NOTHING),
            "p": summary["p_area"].map(p_text).mask(is_baseline, NOTHING),
            "Labels": plain(summary["labels"], ",.0f"),
            **{name.capitalize(): plain(summary[name], ".0%") for name in summary.filter(like="paid ")},
        }
    )


def _across_players(board: pd.DataFrame) -> pd.DataFrame:
    formats = {"Score": SCORE, "Saving": PERCENT, "Area gain": GAIN, "Final AUC": AUC}
    columns = {
        name: with_interval(board, f"{name.lower().replace(' ', '_')}_across_players", form)
        for name, form in formats.items()
    }
    table = pd.DataFrame(
        {"Agent": board["agent"], "Training seeds": plain(board["players"], ".0f"), **columns}
    )
    return table.loc[:, (table != NOTHING).any()]


def _of_settings(run: Run, counts: pd.Series) -> pd.Series:
    return (plain(counts, ".0f") + f" of {len(run.settings)}").mask(counts.isna(), NOTHING)
