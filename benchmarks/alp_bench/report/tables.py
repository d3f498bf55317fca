"""The results as tables of text, for the terminal, Markdown and the page."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from alp_bench.analysis.run import Run
from alp_bench.analysis.statistics import LEAST_TO_RESAMPLE
from alp_bench.planning.players import HINDSIGHT
from alp_gym.support.money import format_dollars, from_nanos
from alp_gym.support.seeding import FIRST_TEST_SEED

PERCENT, AUC, GAIN = ".1%", ".4f", "+.4f"
NOTHING = "–"
NOTES = {
    "Leaderboard": (
        "Means over the settings. The saving is in the spend that reaches the baseline's best AUC; reaching "
        "it late or never counts as 0. Area is mean AUC over the budget, and gains are over the baseline. "
        "p is the two-sided BCa test of the gain in area. The worst setting has the lowest gain. 'Worse in' "
        "counts the settings with less area than the baseline, at the 5% level after Holm's correction. "
        f"Tests and the intervals of savings need {LEAST_TO_RESAMPLE} repetitions."
    ),
    "Saving by setting": (
        "'Late' and 'never' say when the baseline's best AUC was reached. A column for the paper holds "
        "alp-mtr's saving over uniform in Geva, Saar-Tsechansky and Lustiger (2019)."
    ),
    "Across training seeds": "These intervals are across training seeds; all others are across repetitions.",
    "Against hindsight": (
        "Hindsight knows the market and is no agent. The gap is its saving over the agent. Area lost is "
        "between the two curves, from the market's first jump on. An agent has moved once it pays "
        "hindsight's new level three times running."
    ),
    "Every setting": "Payments are shown as shares of the batches.",
}


class Section(NamedTuple):
    title: str
    note: str
    table: pd.DataFrame


def about(results: Run) -> str:
    first, count = results.settings[0], len(results.settings)
    budgets = dict.fromkeys(format_dollars(from_nanos(each.terms.budget_nanos)) for each in results.settings)
    seeds = "test" if first.first_seed >= FIRST_TEST_SEED else "tuning"
    return (
        f"{count} setting{'s' * (count > 1)}, on {seeds} seeds from {first.first_seed:,}, with a budget of "
        f"{' or '.join(budgets)}"
        f". Brackets hold 95% intervals."
    )


def sections(results: Run) -> list[Section]:
    board, summary = results.leaderboard, results.summary
    tables = {"Leaderboard": leaderboard(results), "Saving by setting": savings(results)}
    if (board["players"] > 1).any():
        tables["Across training seeds"] = _across_players(board[board["players"] > 1])
    if HINDSIGHT in results.repetitions:
        tables["Against hindsight"] = against_hindsight(results)
    tables["Every setting"] = pd.DataFrame(
        {
            "Setting": summary["dataset"] + ", " + summary["market"],
            "Agent": summary["agent"],
            "Final AUC": with_interval(summary, "final_auc", AUC),
            "Area": with_interval(summary, "area", AUC),
            "Area gain": _compared(results, summary, with_interval(summary, "area_gain", GAIN)),
            "p": _compared(results, summary, p_values(summary["p_area"])),
            "Labels": plain(summary["labels"], ",.0f"),
            **{name.capitalize(): plain(summary[name], ".0%") for name in summary.filter(like="paid ")},
        }
    )
    return [Section(title, NOTES[title], table) for title, table in tables.items()]


def leaderboard(results: Run) -> pd.DataFrame:
    board = results.leaderboard
    compared = {
        "Saving": with_interval(board, "saving", PERCENT),
        "Area gain": with_interval(board, "area_gain", GAIN),
        "p": p_values(board["p_area"]),
        "Worst setting": board["worst_setting"] + ": " + with_interval(board, "worst_area_gain", GAIN),
        "Worse in": plain(board["settings_worse"], ".0f"),
    }
    columns = {name: _compared(results, board, cells) for name, cells in compared.items()}
    return pd.DataFrame(
        {
            "Agent": board["agent"],
            "Repetitions": plain(board["repetitions"], ".0f"),
            "Saving": columns.pop("Saving").mask(board["agent"] == results.baseline, "baseline"),
            "Final AUC": with_interval(board, "final_auc", AUC),
            "Area": with_interval(board, "area", AUC),
            **columns,
            "ms per decision": plain(board["ms_per_decision"].mask(board["agent"] == HINDSIGHT), ",.2f"),
        }
    )


def savings(results: Run, intervals: bool = True) -> pd.DataFrame:
    """A column per agent beside the paper's, and a last row of means."""
    means = results.leaderboard.assign(dataset="Mean", market="", reached="in time")
    rows = pd.concat([results.summary, means][: 1 + (len(results.settings) > 1)], ignore_index=True)
    shown = with_interval(rows, "saving", PERCENT) if intervals else plain(rows["saving"], PERCENT)
    rows["shown"] = shown.where(rows["reached"] == "in time", rows["reached"])
    by_agent = {name: each.reset_index() for name, each in rows.groupby("agent", sort=False)}
    first = by_agent.pop(results.baseline)
    columns = {"Data": first["dataset"], "Market": first["market"]}
    if first["paper_saving"].notna().any():
        columns["The paper's alp-mtr"] = plain(first["paper_saving"], PERCENT)
    return pd.concat(
        [pd.DataFrame(columns), pd.DataFrame({name: each["shown"] for name, each in by_agent.items()})],
        axis=1,
    )


def against_hindsight(results: Run) -> pd.DataFrame:
    board = results.leaderboard.query("agent != @HINDSIGHT").reset_index()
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


def _across_players(board: pd.DataFrame) -> pd.DataFrame:
    formats = {
        "Saving": ("saving", PERCENT),
        "Area gain": ("area_gain", GAIN),
        "Final AUC": ("final_auc", AUC),
    }
    columns = {
        name: with_interval(board, f"{of}_across_players", form) for name, (of, form) in formats.items()
    }
    return pd.DataFrame(
        {"Agent": board["agent"], "Training seeds": plain(board["players"], ".0f"), **columns}
    )


def plain(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: NOTHING if pd.isna(value) else format(value, form)).astype(str)


def with_interval(rows: pd.DataFrame, measure: str, form: str) -> pd.Series:
    values = rows.reindex(columns=[measure, f"{measure}_low", f"{measure}_high"])
    value, low, high = (plain(column, form) for _, column in values.items())
    return value.where(
        low == NOTHING, value + " (" + low.str.rstrip("%") + " to " + high.str.rstrip("%") + ")"
    )


def p_values(values: pd.Series) -> pd.Series:
    return plain(values, ".3f").mask(values < 0.001, "<0.001")


def _compared(results: Run, rows: pd.DataFrame, cells: pd.Series) -> pd.Series:
    return cells.mask(rows["agent"] == results.baseline, NOTHING)


def as_markdown(table: pd.DataFrame) -> str:
    def line(cells: Iterable[object]) -> str:
        escaped = (
            re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", " ".join(str(cell).split())) for cell in cells
        )
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(table.columns), "|---" * table.shape[1] + "|", *map(line, table.to_numpy())])


def as_text(results: Run) -> str:
    parts = [f"{results.title}\n{about(results)}"]
    if len(results.settings) > 1 and len(results.repetitions) > 1:
        parts.append(
            f"Saving over {results.baseline}\n{savings(results, intervals=False).to_string(index=False)}"
        )
    board = leaderboard(results)[["Agent", "Repetitions", "Saving", "Final AUC", "Area gain", "p"]]
    if len(results.settings) == 1:
        reached = results.leaderboard["agent"].map(results.summary.set_index("agent")["reached"])
        board["Saving"] = board["Saving"].where(reached == "in time", reached)
    parts.append(board.to_string(index=False))
    parts += [f"{name} has no complete repetition yet." for name in results.unfinished]
    return "\n\n".join(parts)
