"""The benchmark's figures, as text and as a file."""

import dataclasses
import json
from pathlib import Path

import pandas as pd

from alp_agents.crowdbudget import ALLOCATORS
from alp_bench.allocation.experiment import OURS, Trial
from alp_bench.analysis.statistics import SIGNIFICANCE

FORMAT_VERSION = 1


def describe(summary: pd.DataFrame) -> str:
    errors = summary.pivot(index="budget", columns="allocator", values="error")[list(ALLOCATORS)]
    table = errors.rename(index="{:g} Σc".format).rename_axis(index=None, columns="budget")
    losses = summary[summary["p_greedy_worse"] < SIGNIFICANCE]
    test = f"paired t-tests at the {SIGNIFICANCE:.0%} level, Holm-corrected"
    lines = ["Expected errors per task", table.to_string(float_format="{:.5f}".format, col_space=9), ""]
    lines.append(f"{OURS} is worse than {'these' if len(losses) else 'no other allocator'} ({test})")
    lines += [
        f"  {row.allocator} at {row.budget:g} Σc, p = {row.p_greedy_worse:.2g}" for row in losses.itertuples()
    ]
    return "\n".join(lines)


def save_figures(summary: pd.DataFrame, tasks: dict[str, object], trial: Trial, path: Path) -> None:
    """Aggregates only: nothing about a single task or worker is stored."""
    record = {
        "format_version": FORMAT_VERSION,
        "tasks": tasks,
        "settings": dataclasses.asdict(trial),
        "figures": json.loads(summary.to_json(orient="split", index=False)),
    }
    # One row of figures a line keeps the file short and its diffs readable.
    path.write_text(json.dumps(record).replace("], [", "],\n[") + "\n", encoding="utf-8")
