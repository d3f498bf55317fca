"""The `alp-train` command."""

import itertools
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from alp_agents.app import (
    Answers,
    BatchSize,
    Embed,
    EmbedModel,
    Exclude,
    GoldLabels,
    IdColumn,
    Kind,
    LabelsPerItem,
    Learner,
    Positive,
    Target,
    environment_keywords,
    new_app,
    option,
)
from alp_agents.rl.learning import defaults
from alp_agents.specs import parse_spec
from alp_gym.support.commands import import_extra, run_command
from alp_gym.support.errors import InputError

app = new_app()


@app.command(no_args_is_help=True)
def train(
    algorithm: Annotated[str, typer.Argument(help=f"One of {', '.join(defaults.ALGORITHMS)}.")],
    steps: Annotated[int, typer.Option(help="Purchases in all. Raise it to go on.")] = defaults.STEPS,
    out: Annotated[Path | None, option("The policy's file. Default: runs/ALGORITHM.npz.")] = None,
    seed: Annotated[int, typer.Option(help="For the network and the episodes.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start again, and replace --out.")] = False,
    environment: Annotated[str, typer.Option(help=f"{' or '.join(defaults.KEYWORDS)}.")] = defaults.MARKET,
    dataset: Annotated[list[str] | None, option("A name or a table. Default: synthetic.", "NAME")] = None,
    target: Target = None,
    positive: Positive = None,
    exclude: Exclude = None,
    kind: Kind = None,
    embed: Embed = False,
    embed_model: EmbedModel = None,
    learner: Learner = None,
    trees: Annotated[int | None, option("In the forest. Fewer are faster and noisier. Default: 100.")] = None,
    max_holdout: Annotated[int | None, option("The most holdout items to score.")] = None,
    market: Annotated[
        list[str] | None,
        option("A name, a table of prices and accuracies, or module:function. Default: random.", "NAME"),
    ] = None,
    payments: Annotated[list[str] | None, option("In dollars. Default: 0.02,0.14,0.25.", "A,B")] = None,
    errors: Annotated[
        list[str] | None, option("The kind of workers' errors, or one per payment.", "KIND")
    ] = None,
    sources: Annotated[list[str] | None, option("A table of sources, or how many to draw.", "TABLE")] = None,
    answers: Answers = None,
    id_column: IdColumn = None,
    fusion: Annotated[str | None, option("How answers become labels. Default: alp.", "NAME")] = None,
    budget: Annotated[list[float] | None, option("Default: 150.", "DOLLARS")] = None,
    batch_size: BatchSize = None,
    warm_start: Annotated[int | None, option("Opening batches per level. Default: by reward.")] = None,
    labels_per_item: LabelsPerItem = None,
    gold_labels: GoldLabels = None,
    reward: Annotated[
        str | None,
        option(f"One of {', '.join(defaults.REWARD_SCALES)}. Default: regret, or for sources gain_per_cost."),
    ] = None,
    noise_exponent: Annotated[
        float, typer.Option(help="How badly the regret takes noise to hurt.")
    ] = defaults.NOISE_EXPONENT,
    evidence: Annotated[bool, typer.Option("--evidence", help="Add raw counts to the observation.")] = False,
    network: Annotated[str, typer.Option(help="shared (across levels), or SB3's mlp.")] = "shared",
    hyperparameter: Annotated[
        list[str] | None, option("A keyword of the SB3 algorithm, as in gamma=0.99.", "NAME=VALUE")
    ] = None,
    envs: Annotated[
        int | None, option(f"Environments. Default: one per core, and at least {defaults.LEAST_ENVS}.")
    ] = None,
    parallel: Annotated[bool, typer.Option("--parallel/--serial", help="A process per environment.")] = True,
    checkpoint_steps: Annotated[
        int, typer.Option(help="Evaluate and save this often.")
    ] = defaults.CHECKPOINT_STEPS,
    evaluation_episodes: Annotated[
        int, typer.Option(help="At each checkpoint, on seeds that training never uses.")
    ] = defaults.EVALUATION_EPISODES,
) -> None:
    """Train a policy and save it. The same command continues from its last checkpoint.

    Repeat --dataset, --market, --payments, --errors, --sources or --budget, to train on every combination.
    """
    import_extra("sb3_contrib", "rl")
    import_extra("tensorboard", "rl")
    from joblib import cpu_count

    from alp_agents.rl import training
    from alp_agents.rl.recipe import Recipe

    common = environment_keywords(
        target=target,
        positive=positive,
        exclude=exclude,
        learner=learner,
        batch_size=batch_size,
        warm_start=warm_start,
        labels_per_item=labels_per_item,
        gold_labels=gold_labels,
        kinds=kind,
        embed=embed_model or embed or None,
        learner_options=None if trees is None else {"trees": trees},
        max_holdout=max_holdout,
        answers=answers,
        id_column=id_column,
        fusion=fusion,
    )
    # An episode has payment levels or named sources, never both.
    environments = _combinations(common, dataset=dataset, sources=sources, budget=budget) if sources else []
    if market or payments or errors or not sources:
        environments += _combinations(
            common, dataset=dataset, market=market, payments=payments, budget=budget, errors=errors
        )
    if envs is None:
        envs = max(defaults.LEAST_ENVS, min(cpu_count(), defaults.MOST_DEFAULT_ENVS), len(environments))
    hyperparameters = parse_spec(f"--hyperparameter({', '.join(hyperparameter or ())})")
    if hyperparameter and not hyperparameters.options:
        raise InputError(f"write each --hyperparameter as name=value, not {hyperparameter[0]!r}")
    recipe = Recipe(
        algorithm,
        environments,
        reward or "",
        network,
        seed,
        envs,
        hyperparameters.options,
        environment,
        evidence,
        noise_exponent,
    )
    out = Path(os.path.expanduser(out or f"runs/{algorithm}.npz"))
    try:
        training.train(
            recipe,
            out,
            steps,
            checkpoint_steps=checkpoint_steps,
            evaluation_episodes=evaluation_episodes,
            parallel=parallel,
            overwrite=overwrite,
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. Without --overwrite, the command continues from its last checkpoint.", err=True)
        raise
    typer.echo(f"Policy: {out}\nCheckpoints and TensorBoard logs: {training.run_folder(out)}")


def _combinations(common: dict[str, Any], **varied: list[Any] | None) -> list[dict[str, Any]]:
    given = {name: values for name, values in varied.items() if values}
    return [
        common | environment_keywords(**dict(zip(given, values, strict=True)))
        for values in itertools.product(*given.values())
    ]


def main() -> None:
    run_command(app)
