"""Play the reference runs into episodes.sqlite, and write their figures into the docs."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from doc_figures import save_figures
from doc_tables import TABLES, Stored
from rich.console import Console

from alp_agents.app import new_app
from alp_bench.planning.reference import REFERENCE_RUNS
from alp_bench.report.tables import as_markdown
from alp_bench.running.replay import carry_over
from alp_bench.running.runner import carry_out
from alp_bench.storage.store import Store, reference_path
from alp_gym.support.checks import one_of
from alp_gym.support.commands import run_command

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "docs" / "results.md", ROOT / "README.md")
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
    repetitions: Annotated[int | None, typer.Option(help="For more of alp-mtr than is stored.")] = None,
    tables: Tables = None,
    workers: int | None = None,
) -> None:
    """Play the episodes that are missing or stale, and drop those that they replace."""
    with Store(reference_path()) as store:
        for name in runs or [name for name, run in REFERENCE_RUNS.items() if tables or not run.table]:
            run = REFERENCE_RUNS[one_of(name, "run", REFERENCE_RUNS)]
            run = replace(run, repetitions=repetitions or run.repetitions)
            plan = run.plan(without.split(","), tables or Path())
            typer.echo(name)
            if carry_out(plan, store, workers, None, Console(markup=False))["failures"]:
                raise typer.Exit(1)
            for key, player in plan.players.items():
                store.drop_other_keys(player.name, key)
        store.change("DELETE FROM runs", [()])
        store.query("VACUUM")


@app.command()
def keep(
    decisions: Annotated[int, typer.Option(min=1, help="To make again in each episode.")] = 1,
) -> None:
    """After a change that leaves alp-mtr's behaviour alone: check its episodes by replay, and keep them."""
    plans = [run.plan() for run in REFERENCE_RUNS.values() if not run.table]
    settings = [setting for plan in plans for setting in plan.settings]
    players = {key: player for plan in plans for key, player in plan.players.items() if player.is_slow}
    with Store(reference_path()) as store:
        for player in players.values():
            typer.echo(f"{player.name}: {carry_over(store, player, settings, decisions)} episodes replay")
        store.query("VACUUM")


@app.command()
def write(without: Without = "", tables: Tables = None) -> None:
    """Rewrite each `<!-- results: NAME -->` block, and the images, from the stored episodes."""
    with Store(reference_path(), read_only=True) as store:
        stored = Stored(store, without.split(","), tables)

        def block(match: re.Match[str]) -> str:
            if match[1] == "other-tables" and tables is None:
                return match[0]
            return f"<!-- results: {match[1]} -->\n{as_markdown(TABLES[match[1]](stored))}\n<!-- end -->"

        for page in PAGES:
            if (text := page.read_text(encoding="utf-8")) != (written := BLOCK.sub(block, text)):
                page.write_text(written, encoding="utf-8")
        save_figures(stored, ROOT / "docs" / "images")


if __name__ == "__main__":
    run_command(app)
