"""The `alp-bench` command."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from alp_agents.app import new_app
from alp_agents.specs import load_object, parse_prices, split_list
from alp_bench.allocation.command import allocation
from alp_bench.planning.suites import SUITES
from alp_bench.speed.command import speed
from alp_gym.support.commands import run_command

if TYPE_CHECKING:
    from alp_bench.analysis.results import Results

app = new_app("Compare agents that buy labels.")
Pdf = Annotated[bool, typer.Option("--pdf", help="Also save the figures as PDF.")]


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


@app.command()
def run(
    agents: Annotated[
        list[str] | None,
        _option(
            "Names, with options as in 'alp-mtr-fast(history=50)'; saved policies; or module:name. "
            "LABEL=AGENT names a row, and 'LABEL=runs/ppo-*' makes one row of several training seeds.",
            "A,B",
        ),
    ] = None,
    suite: Annotated[str | None, _option("See `alp-bench suites`. Other options change it.", "NAME")] = None,
    datasets: Annotated[list[str] | None, _option("Names or tables' paths. Default: spam.", "A,B")] = None,
    markets: Annotated[
        list[str] | None,
        _option("Names, tables of prices and accuracies, or module:function. Default: random.", "A,B"),
    ] = None,
    repetitions: Annotated[int | None, _option("Default: 20, and for alp-mtr those that are stored.")] = None,
    baseline: Annotated[str | None, _option("The agent to compare with. Default: uniform.", "AGENT")] = None,
    hindsight: Annotated[bool | None, _option("Add the hindsight line. Default: in the main suites.")] = None,
    first_seed: Annotated[
        int | None, _option("Default: 1000000, the first test seed. Use 0 to tune.")
    ] = None,
    target: Annotated[str | None, _option("Your table's column of labels.", "COLUMN")] = None,
    positive: Annotated[list[str] | None, _option("The positive class. Repeat it for more.", "CLASS")] = None,
    exclude: Annotated[
        list[str] | None, _option("A column to leave out. Repeat it for more.", "COLUMN")
    ] = None,
    learner: Annotated[
        str | None, _option("forest, svm, bagging, linear, or module:classifier.", "NAME")
    ] = None,
    payments: Annotated[str | None, _option("Dollars per label. Default: 0.02,0.14,0.25.", "A,B")] = None,
    budget: Annotated[float | None, _option("In dollars. Default: 150.")] = None,
    batch_size: Annotated[int | None, _option("Default: 10.")] = None,
    labels_per_item: Annotated[int | None, _option("Fused by majority vote. Default: 1.")] = None,
    gold_labels: Annotated[int | None, _option("True labels that the requester has. Default: 0.")] = None,
    errors: Annotated[str | None, _option("The kind of workers' errors, or one per payment.", "KIND")] = None,
    out: Annotated[Path, typer.Option(help="The folder for episodes, tables and the report.")] = Path(
        "runs/bench"
    ),
    pdf: Pdf = False,
    workers: Annotated[int | None, _option("Processes. Default: one per core. 0 suits a debugger.")] = None,
    cluster: Annotated[str | None, _option("Play on this Dask scheduler's workers.", "ADDRESS")] = None,
) -> None:
    """Play paired episodes, print the leaderboard and write a report. The same command continues a run."""
    from alp_bench.api import play_plan
    from alp_bench.planning.plan import make_plan
    from alp_gym.support.seeding import FIRST_TEST_SEED

    given = {
        "target": target,
        "positive": positive,
        "exclude": exclude,
        "learner": learner and load_object(learner),
        "payments": payments and parse_prices(payments),
        "budget": budget,
        "batch_size": batch_size,
        "labels_per_item": labels_per_item,
        "gold_labels": gold_labels,
        "errors": split_list(errors) if errors and "," in errors else errors,
    }
    plan = make_plan(
        agents,
        suite,
        _listed(datasets),
        markets and [load_object(market) for market in _listed(markets) or ()],
        repetitions,
        baseline,
        hindsight,
        FIRST_TEST_SEED if first_seed is None else first_seed,
        {name: value for name, value in given.items() if value is not None},
    )
    try:
        results = play_plan(plan, out, workers, cluster, quiet=False)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. The finished episodes are in {out}, and the same command continues.", err=True)
        raise
    _show(results, out, pdf)
    if results.failures:
        sys.exit("\n".join(f"Error: {name} failed on {why}" for name, why in results.failures.items()))


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="The --out folder of a run.")], pdf: Pdf = False
) -> None:
    """Rebuild a run's tables, figures and report.html from its stored episodes."""
    from alp_bench.api import load

    _show(load(folder), folder, pdf)


@app.command()
def suites() -> None:
    """List the suites."""
    for name, suite in SUITES.items():
        typer.echo(f"{name:18} {len(suite.datasets) * len(suite.markets):2} settings  {suite.about}")


app.command()(allocation)
app.command()(speed)


def _listed(texts: list[str] | None) -> list[str] | None:
    return texts and [
        part for text in texts for part in ([text] if os.path.exists(text) else split_list(text))
    ]


def _show(results: Results, folder: Path, pdf: bool) -> None:
    from alp_bench.report import write_report
    from alp_bench.report.tables import as_text

    typer.echo(as_text(results))
    write_report(results, folder, pdf)
    typer.echo(f"\nReport: {folder / 'report.html'}")
    typer.echo(f"Table:  {folder / 'summary.csv'}\nPlot:   {folder / 'curves.png'}")


def main() -> None:
    run_command(app)
