"""The plot of error against budget."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from alp_agents.crowdbudget import ALLOCATORS

# Okabe and Ito's colours, with markers that tell the lines apart in grey too.
_STYLES = [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "v"), ("#777777", "x")]


def save_plot(summary: pd.DataFrame, title: str, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    for rank, (allocator, (colour, marker)) in enumerate(zip(ALLOCATORS, _STYLES, strict=True)):
        rows = summary[summary["allocator"] == allocator]
        axes.plot(
            rows["budget"], rows["error"], color=colour, marker=marker, label=allocator, zorder=9 - rank
        )
    axes.set_xscale("log")
    budgets = summary["budget"].unique()
    axes.set_xticks(budgets, [f"{budget:g}" for budget in budgets])
    axes.set_xticks([], minor=True)
    if 0 < summary["error"].min() < summary["error"].max() / 20:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.set_xlabel("Budget ÷ cost of one response to every task")
    axes.set_ylabel("Expected errors per task")
    axes.set_title(title, parse_math=False, wrap=True)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
