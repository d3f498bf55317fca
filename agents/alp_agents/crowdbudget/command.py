"""`alp-campaign allocate`."""

from pathlib import Path
from typing import Annotated

import typer

from alp_agents.crowdbudget import ALLOCATORS, DEFAULT_ACCURACY
from alp_gym.support.errors import InputError


def allocate(
    tasks: Annotated[
        Path, typer.Argument(help="A table with a row per task: its id and one response's cost.")
    ],
    budget: Annotated[float | None, typer.Option(help="The most to spend, in dollars.")] = None,
    errors: Annotated[
        float | None,
        typer.Option(help="In place of --budget: spend the least that expects this many wrong labels."),
    ] = None,
    accuracy: Annotated[
        float | None,
        typer.Option(
            help="Your guess of the chance that one response is right.", show_default=str(DEFAULT_ACCURACY)
        ),
    ] = None,
    allocator: Annotated[str, typer.Option(help=f"One of {', '.join(ALLOCATORS)}.")] = "greedy",
    out: Annotated[Path, typer.Option(help="The CSV file for the plan.")] = Path("plan.csv"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
    task_column: Annotated[
        str | None, typer.Option(help="The column of task ids.", show_default="task, task_id or id")
    ] = None,
    cost_column: Annotated[str, typer.Option(help="The column of costs.")] = "cost",
    seed: Annotated[int, typer.Option(help="For the random allocator.")] = 0,
) -> None:
    """Plan how many responses to buy for each yes-or-no task, when their costs differ."""
    from alp_agents.crowdbudget import allocators, guarantees, problem, report
    from alp_agents.crowdbudget.tasks import read_tasks
    from alp_gym.support.checks import one_of
    from alp_gym.support.money import MICROS_PER_DOLLAR
    from alp_gym.tables.writing import write_csv

    one_of(allocator, "allocator", ALLOCATORS)
    if errors is not None and accuracy is None:
        raise InputError("--errors needs --accuracy, because the budget depends heavily on it")
    accuracy = problem.check_guess(DEFAULT_ACCURACY if accuracy is None else accuracy)
    table, ids, costs = read_tasks(tasks, task_column, cost_column)
    if taken := {"responses", "spend"} & set(table.columns):
        raise InputError(f"the plan adds a column {min(taken)!r}, which {tasks} has already. Rename it")
    if budget is None and errors is not None and allocator == "greedy":
        budget = guarantees.smallest_budget(costs, errors, accuracy)
    elif budget is None or errors is not None:
        raise InputError("give either --budget or, with the greedy allocator, --errors")
    plans = {
        name: allocators.allocate(costs, budget, name, accuracy=accuracy, seed=seed) for name in ALLOCATORS
    }
    plan = plans[allocator]

    _check_destination(out, tasks.expanduser(), overwrite)
    spend = plan * problem.check_costs(costs) / MICROS_PER_DOLLAR
    write_csv(table.assign(responses=plan, spend=spend), out, for_people=True)
    typer.echo(f"Wrote the {allocator} plan to {out}\n")
    typer.echo(report.describe(plan, ids, costs, budget, accuracy) + "\n")
    typer.echo(report.compare(plans, accuracy))


def _check_destination(out: Path, tasks: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".csv":
        raise InputError(f"the plan is a CSV file, so --out must end in .csv, unlike {out}")
    if out.exists() and out.samefile(tasks):
        raise InputError(f"{out} is the table of tasks. Choose another --out")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Add --overwrite, or choose another --out")
