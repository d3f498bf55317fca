"""`alp-bench allocation`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alp_agents.crowdbudget import DEFAULT_ACCURACY
from alp_gym.support.errors import InputError

if TYPE_CHECKING:
    from alp_agents.crowdbudget.problem import Floats

BUDGETS = (0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0)
MAX_SIMULATED_TASKS = 10_000_000


def allocation(
    votes: Annotated[
        Path | None,
        typer.Argument(help="Recorded votes, with the columns task and label.", show_default="simulated"),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="A table with the columns task and truth.", show_default="consensus")
    ] = None,
    counts: Annotated[
        tuple[str, str] | None,
        typer.Option(help="If the votes have a row per task: the two columns that count each answer."),
    ] = None,
    min_responses: Annotated[int, typer.Option(help="Leave out tasks with fewer recorded votes.")] = 1,
    min_agreement: Annotated[
        float, typer.Option(help="Leave out tasks whose majority is a lower share.")
    ] = 0,
    tasks: Annotated[
        int | None, typer.Option(help="How many tasks to simulate.", show_default="1000")
    ] = None,
    true_accuracy: Annotated[
        float | None, typer.Option(help="The chance that a simulated response is right.", show_default="0.8")
    ] = None,
    accuracy: Annotated[float, typer.Option(help="The guess that greedy plans with.")] = DEFAULT_ACCURACY,
    budget: Annotated[
        list[float] | None,
        typer.Option(
            help="A budget, as a multiple of the cost of one response to every task. Repeat it for more.",
            show_default=", ".join(f"{budget:g}" for budget in BUDGETS),
        ),
    ] = None,
    min_cost: Annotated[float, typer.Option(help="Costs are drawn evenly from this amount...")] = 1,
    max_cost: Annotated[float, typer.Option(help="...to this one...")] = 10,
    cost_step: Annotated[float, typer.Option(help="...in steps of this.")] = 0.01,
    repetitions: Annotated[int, typer.Option(help="How often to draw new costs.")] = 50,
    name: Annotated[
        str | None, typer.Option(help="The plot's title and the files' name.", show_default="the votes' file")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for NAME.json and NAME.png.")] = Path("allocation"),
) -> None:
    """Compare allocators of one budget over yes-or-no tasks: error against budget, with a plot."""
    import numpy as np

    from alp_bench.allocation import experiment, plot, report
    from alp_gym.support.checks import number_between, whole_number

    budgets = tuple(sorted(set(budget or BUDGETS)))
    trial = experiment.Trial(budgets, repetitions, min_cost, max_cost, cost_step, accuracy)
    if votes is None:
        if truth or counts or min_responses != 1 or min_agreement:
            raise InputError("--truth, --counts, --min-responses and --min-agreement need a file of votes")
        n_tasks = whole_number(1000 if tasks is None else tasks, "--tasks", 1, MAX_SIMULATED_TASKS)
        chance = number_between(0.8 if true_accuracy is None else true_accuracy, "--true-accuracy", 0, 1)
        accuracies, source = np.full(n_tasks, chance), "simulated"
    elif tasks is not None or true_accuracy is not None:
        raise InputError("--tasks and --true-accuracy are for simulated tasks, not for a file of votes")
    else:
        accuracies, source = _recorded(votes, truth, counts, min_responses, min_agreement)
    name = name or (votes.stem if votes else "simulated")
    if Path(name).name != name:
        raise InputError(f"--name must be a plain name, not {name!r}. Choose the folder with --out")
    out.mkdir(parents=True, exist_ok=True)

    heading = f"{name}: {len(accuracies):,} tasks, {accuracies.mean():.1%} of responses right"
    typer.echo(f"{heading} ({source})\n")
    summary = experiment.summarize(experiment.measure(accuracies, trial), budgets)
    about = {
        "name": name,
        "source": source,
        "count": len(accuracies),
        "accuracy": round(accuracies.mean(), 6),
    }
    figures, picture = out / f"{name}.json", out / f"{name}.png"
    report.save_figures(summary, about, trial, figures)
    plot.save_plot(summary, heading, picture)
    typer.echo(f"{report.describe(summary)}\n\nWrote {figures} and {picture}")


def _recorded(
    path: Path, truth: Path | None, counts: tuple[str, str] | None, min_responses: int, min_agreement: float
) -> tuple[Floats, str]:
    """Each task's chance of a right response, and how it was found."""
    from alp_bench.allocation import votes

    if counts and truth:
        raise InputError("--counts is scored against the consensus, so it cannot go with --truth")
    recorded = votes.read_counts(path, counts) if counts else votes.read_responses(path)
    kept = votes.keep_clear_tasks(recorded, min_responses, min_agreement)
    accuracies = votes.true_accuracies(kept, truth) if truth else votes.consensus_accuracies(kept)
    notes = [f"against the {'truth' if truth else 'consensus'}"]
    if len(kept) < len(recorded):
        notes.append(f"{len(recorded) - len(kept):,} left out for too few responses or too little agreement")
    if len(accuracies) < len(kept):
        notes.append(f"{len(kept) - len(accuracies):,} left out for having no truth")
    return accuracies, "; ".join(notes)
