"""The `alp-bench` command."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alp_agents.app import (
    Answers,
    BatchSize,
    Embed,
    EmbedModel,
    Errors,
    Exclude,
    Fusion,
    GoldLabels,
    IdColumn,
    Kind,
    LabelsPerItem,
    Learner,
    Positive,
    Sources,
    Target,
    environment_keywords,
    new_app,
    option,
)
from alp_agents.specs import load_object, split_list
from alp_bench.allocation.command import allocation
from alp_bench.planning.suites import SUITES
from alp_bench.speed.command import speed
from alp_gym.support.commands import run_command

if TYPE_CHECKING:
    from alp_bench.analysis.run import Run

app = new_app("Compare agents that buy labels.")
Pdf = Annotated[
    bool, typer.Option("--pdf", help="Also save the figures as PDF, a column-wide page per panel.")
]
At = Annotated[str | None, option("Spends to report AUC at. Default: 10%,25%,50%,100%.", "30,50%")]


@app.command()
def run(
    agents: Annotated[
        list[str] | None,
        option(
            "Names, with options as in 'alp-mtr-fast(history=50)'; saved policies; or module:name. "
            "LABEL=AGENT names a row, and 'LABEL=runs/ppo-*' makes one row of several training seeds.",
            "A,B",
        ),
    ] = None,
    suite: Annotated[str | None, option("See `alp-bench suites`. Other options change it.", "NAME")] = None,
    datasets: Annotated[list[str] | None, option("Names or tables' paths. Default: spam.", "A,B")] = None,
    markets: Annotated[
        list[str] | None,
        option("Names, tables of prices and accuracies, or module:function. Default: random.", "A,B"),
    ] = None,
    repetitions: Annotated[
        int | None, option("Default: the suite's or 20, and for alp-mtr those that are stored.")
    ] = None,
    baseline: Annotated[str | None, option("The agent to compare with. Default: uniform.", "AGENT")] = None,
    hindsight: Annotated[
        bool | None, option("Add hindsight, scores, mid-pay and ucb. Default: in the main suites.")
    ] = None,
    first_seed: Annotated[int | None, option("Default: 1000000, the first test seed. Use 0 to tune.")] = None,
    target: Target = None,
    positive: Positive = None,
    exclude: Exclude = None,
    kind: Kind = None,
    embed: Embed = False,
    embed_model: EmbedModel = None,
    sources: Sources = None,
    answers: Answers = None,
    id_column: IdColumn = None,
    fusion: Fusion = None,
    learner: Learner = None,
    payments: Annotated[str | None, option("Dollars per label. Default: 0.02,0.14,0.25.", "A,B")] = None,
    budget: Annotated[float | None, option("In dollars. Default: 150.")] = None,
    batch_size: BatchSize = None,
    labels_per_item: LabelsPerItem = None,
    gold_labels: GoldLabels = None,
    errors: Errors = None,
    out: Annotated[Path, typer.Option(help="The folder for episodes, tables and the report.")] = Path(
        "runs/bench"
    ),
    pdf: Pdf = False,
    at: At = None,
    timeout: Annotated[float | None, option("An episode that takes longer fails.", "SECONDS")] = None,
    workers: Annotated[int | None, option("Processes. Default: one per core. 0 suits a debugger.")] = None,
    cluster: Annotated[str | None, option("Play on this Dask scheduler's workers.", "ADDRESS")] = None,
) -> None:
    """Play paired episodes, print the leaderboard and write a report. The same command continues a run."""
    from alp_bench.analysis.tidy import grid_points
    from alp_bench.api import play_plan
    from alp_bench.planning.plan import make_plan
    from alp_gym.support.seeding import FIRST_TEST_SEED

    keywords = environment_keywords(
        target=target,
        positive=positive,
        exclude=exclude,
        kinds=kind,
        embed=embed_model or embed or None,
        sources=sources,
        answers=answers,
        id_column=id_column,
        fusion=fusion,
        learner=learner,
        payments=payments,
        budget=budget,
        batch_size=batch_size,
        labels_per_item=labels_per_item,
        gold_labels=gold_labels,
        errors=errors,
    )
    plan = make_plan(
        agents,
        suite,
        _listed(datasets),
        markets and [load_object(market) for market in _listed(markets) or ()],
        repetitions,
        baseline,
        hindsight,
        FIRST_TEST_SEED if first_seed is None else first_seed,
        keywords,
    )
    grid_points(at, plan.settings)
    try:
        results = play_plan(plan, out, workers, cluster, quiet=False, timeout=timeout)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. The finished episodes are in {out}, and the same command continues.", err=True)
        raise
    _show(results, out, pdf, at)
    if results.failures:
        sys.exit("\n".join(f"Error: {name} failed on {why}" for name, why in results.failures.items()))


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="The --out folder of a run.")],
    baseline: Annotated[
        str | None, option("Compare with this row, or shipped agent, instead.", "AGENT")
    ] = None,
    pdf: Pdf = False,
    at: At = None,
) -> None:
    """Rebuild a run's tables, figures and report.html from its stored episodes."""
    from alp_bench.api import load

    _show(load(folder, baseline), folder, pdf, at)


@app.command()
def suites() -> None:
    """List the suites."""
    for name, suite in SUITES.items():
        count = len(suite.datasets) * len(suite.markets) - len(suite.without)
        typer.echo(f"{name:18} {count:2} settings  {suite.about}")


app.command()(allocation)
app.command()(speed)


def _listed(texts: list[str] | None) -> list[str] | None:
    return texts and [
        part for text in texts for part in ([text] if os.path.exists(text) else split_list(text))
    ]


def _show(results: Run, folder: Path, pdf: bool, at: str | None) -> None:
    from alp_bench.report import write_report
    from alp_bench.report.tables import as_text

    typer.echo(as_text(results, at))
    write_report(results, folder, pdf, at)
    typer.echo(f"\nReport: {folder / 'report.html'}")
    typer.echo(f"Table:  {folder / 'summary.csv'}\nPlot:   {folder / 'curves.png'}")


def main() -> None:
    run_command(app)
