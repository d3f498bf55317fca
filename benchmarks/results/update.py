"""Play the reference runs into episodes.sqlite, and write their figures into the docs."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import leaderboard_tables
import replication_tables
import source_tables
import typer
from doc_figures import save_figures
from rich.console import Console
from shipped import OUTSIDE_SETTINGS, Shipped

from alp_agents.app import new_app
from alp_bench.planning.plan import Plan
from alp_bench.planning.reference import REFERENCE_RUNS
from alp_bench.report.cells import as_markdown
from alp_bench.running.runner import Runner
from alp_bench.storage.keys import Key, identity
from alp_bench.storage.store import ONE_EPISODE, Store, shipped_path
from alp_gym.support.checks import one_of
from alp_gym.support.commands import run_command

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
TABLES = leaderboard_tables.TABLES | replication_tables.TABLES | source_tables.TABLES
BLOCK = re.compile(r"<!-- results: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)

app = new_app(__doc__)
Tables = Annotated[
    Path | None, typer.Option(help="The folder of magic.csv, adult.csv and optdigits_odd.csv.")
]
Without = Annotated[str, typer.Option(help="Agents to leave out, with commas between.")]


@app.command()
def play(
    runs: Annotated[list[str] | None, typer.Argument(help="Default: all of them.")] = None,
    without: Without = "",
    tables: Tables = None,
    workers: int | None = None,
) -> None:
    """Play the episodes that are missing, and drop those of earlier versions that they replace."""
    with Store(shipped_path()) as store:
        for name in runs or [name for name, run in REFERENCE_RUNS.items() if tables or not run.table]:
            typer.echo(name)
            run = REFERENCE_RUNS[one_of(name, "run", REFERENCE_RUNS)]
            plan = run.plan(tables or Path())
            play_missing(
                store, plan, run.counts(plan, without.split(",")), Runner(Console(markup=False), workers)
            )
            drop_replaced(store, plan.keys())
            if run.needs_outside_data:
                known = json.loads(OUTSIDE_SETTINGS.read_text()) | {name: plan.description()["settings"]}
                OUTSIDE_SETTINGS.write_text(json.dumps(known) + "\n")
        store.change("DELETE FROM runs", [()])
        store.query("VACUUM")


def play_missing(store: Store, plan: Plan, counts: dict[str, int], runner: Runner) -> None:
    for count in sorted(set(counts.values()), reverse=True):
        rows = {"": [plan.players[key] for key, own in counts.items() if own == count]}
        part = replace(plan, rows=rows, baseline="", repetitions=count, insists=True)
        if runner.carry_out(part, store)["failures"]:
            raise typer.Exit(1)


def drop_replaced(store: Store, current: list[Key]) -> None:
    """Only episodes that have been played again go: the same setting, agent and seed, in another version."""

    def unversioned(key: Key) -> Key:
        return Key(identity(key.setting), identity(key.agent), key.seed)

    successors = {unversioned(key): key for key in store.stored(current)}
    stored = map(Key._make, store.query("SELECT setting, agent, seed FROM episodes"))
    store.change(
        f"DELETE {ONE_EPISODE}", [key for key in stored if successors.get(unversioned(key), key) != key]
    )


@app.command()
def write() -> None:
    """Rewrite each `<!-- results: NAME -->` block, and the images, from the stored episodes."""
    with Store(shipped_path(), read_only=True) as store:
        shipped = Shipped(store)
        for page, text in written_pages(shipped).items():
            page.write_text(text, encoding="utf-8")
        save_figures(shipped, ROOT / "docs" / "images")


def written_pages(shipped: Shipped) -> dict[Path, str]:
    def block(match: re.Match[str]) -> str:
        made = TABLES[match[1]](shipped)
        text = made if isinstance(made, str) else as_markdown(made)
        return f"<!-- results: {match[1]} -->\n{text}\n<!-- end -->"

    return {page: BLOCK.sub(block, page.read_text(encoding="utf-8")) for page in PAGES}


if __name__ == "__main__":
    run_command(app)
