"""The command. Light, so that `--help` is quick."""

import importlib
from pathlib import Path
from typing import Annotated

import typer

from alp_gym.support.checks import one_of

SECTIONS = {
    "episodes": "steps",
    "min-pay": "steps",
    "decision": "steps",
    "reset": "steps",
    "changed-labels": "learners",
    "learners": "learners",
    "select": "sourcing",
    "recorded": "sourcing",
    "processors": "processors",
    "vector": "throughput",
    "settings": "throughput",
    "ppo": "throughput",
    "startup": "processes",
    "memory": "processes",
    "scale": "processes",
    "fusion-scale": "processes",
}
SLOW_SECTIONS = ("select", "recorded", "processors", "ppo", "memory", "scale", "fusion-scale")
QUICK_SECTIONS = [name for name in SECTIONS if name not in SLOW_SECTIONS]


def speed(
    only: Annotated[
        str, typer.Option(help=f"Sections, separated by commas, or all: {', '.join(SECTIONS)}.")
    ] = ",".join(QUICK_SECTIONS),
    datasets: Annotated[
        str, typer.Option(help="Bundled sets, separated by commas.")
    ] = "spam,mushroom,pendigits,pendigits10",
    table: Annotated[
        list[Path] | None, typer.Option(help="Also time this table, whose last column is the target.")
    ] = None,
    peer_fits: Annotated[int, typer.Option(min=1, help="Sizes at which each peer is timed.")] = 22,
) -> None:
    """Time the environment and agents beside scikit-learn and R's ranger, and print the ratios."""
    names = [one_of(name.strip(), "section", [*SECTIONS, "all"]) for name in only.split(",")]

    from alp_bench.speed.timing import Workload, describe_machine

    workload = Workload.load(datasets.split(","), table or [], peer_fits)
    typer.echo(describe_machine())
    for name in SECTIONS if "all" in names else names:
        module = importlib.import_module(f"alp_bench.speed.{SECTIONS[name]}")
        section = getattr(module, name.replace("-", "_"))
        typer.echo(f"\n{section.__doc__}")
        for line in section(workload):
            typer.echo(f"  {line}")
