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
from alp_bench.running.runner import Runner
from alp_bench.storage.keys import Key, identity
from alp_bench.storage.store import ONE_EPISODE, Store, shipped_path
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
    """Play the episodes that are missing, and drop those of earlier versions that they replace."""
    with Store(shipped_path()) as store:
        for name in runs or [name for name, run in REFERENCE_RUNS.items() if tables or not run.table]:
            run = REFERENCE_RUNS[one_of(name, "run", REFERENCE_RUNS)]
            run = replace(run, repetitions=repetitions or run.repetitions)
            plan = run.plan(without.split(","), tables or Path())
            typer.echo(name)
            if Runner(Console(markup=False), workers).carry_out(plan, store)["failures"]:
                raise typer.Exit(1)
            drop_replaced(store, plan.keys())
        store.change("DELETE FROM runs", [()])
        store.query("VACUUM")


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
def write(tables: Tables = None) -> None:
    """Rewrite each `<!-- results: NAME -->` block, and the images, from the stored episodes."""
    with Store(shipped_path(), read_only=True) as store:
        stored = Stored(store, tables)
        for page, text in written_pages(stored).items():
            page.write_text(text, encoding="utf-8")
        save_figures(stored, ROOT / "docs" / "images")


def written_pages(stored: Stored) -> dict[Path, str]:
    def block(match: re.Match[str]) -> str:
        if match[1] == "other-tables" and stored.folder is None:
            return match[0]
        return f"<!-- results: {match[1]} -->\n{as_markdown(TABLES[match[1]](stored))}\n<!-- end -->"

    return {page: BLOCK.sub(block, page.read_text(encoding="utf-8")) for page in PAGES}


if __name__ == "__main__":
    run_command(app)
