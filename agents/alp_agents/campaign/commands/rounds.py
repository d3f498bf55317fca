"""Handing out batches, and taking in their results."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option, echo

from alp_agents.campaign.commands.shared import Directory, open_campaign, pairs, show_money

Out = Annotated[Path | None, Option(help="The file for the items to post. Default: batch.csv.")]
Form = Annotated[
    str | None, Option("--format", help="csv, toloka, json or jsonl. Default: by the ending of --out.")
]
PerRow = Annotated[int, Option(help="Items in each row, in columns such as id_1 and id_2.")]


def next_batch(
    directory: Directory,
    out: Out = None,
    another: Annotated[bool, Option("--another", help="Open a new batch although one is open.")] = False,
    form: Form = None,
    per_row: PerRow = 1,
) -> None:
    """Get whom to ask at what price, why, and the items to post. Exits with 3 when the campaign is over."""
    from alp_agents.campaign.buying.offers import ending
    from alp_agents.campaign.reporting.outputs import BatchFile
    from alp_agents.campaign.reporting.steps import next_step
    from alp_agents.campaign.reporting.wording import describe_batch

    campaign = open_campaign(directory)
    file = BatchFile(out, campaign.directory, form, per_row)
    if (batch := campaign.next(another=another)) is None:
        accounts = campaign.accounts()
        echo(f"No batch was written: {ending(accounts) or 'the agent keeps the rest of the money'}.")
        echo(next_step(accounts, campaign.directory, agent_stops=True))
        raise typer.Exit(3)
    file.write(batch.items)
    echo(describe_batch(batch, file.path))


def run(
    directory: Directory,
    function: Annotated[
        list[str] | None,
        Option(metavar="SOURCE=FILE.py:NAME", help="A function that answers for a source. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the prompt and the expected cost, and send nothing.")
    ] = False,
    keep_going: Annotated[bool, Option("--keep-going", help="Go on although the advice is to stop.")] = False,
    wait: Annotated[
        float | None, Option(metavar="SECONDS", help="Wait for Label Studio, and look this often.")
    ] = None,
    out: Out = None,
    form: Form = None,
) -> None:
    """Buy answers until the money is spent, the advice is to stop, or a person is needed."""
    from alp_agents.campaign.reporting.outputs import BatchFile
    from alp_agents.campaign.reporting.wording import counted, describe_batch
    from alp_agents.specs import load_reference
    from alp_gym.support.money import format_dollars

    campaign = open_campaign(directory)
    if dry_run:
        return echo(campaign.dry_run())
    functions = {source: load_reference(name) for source, name in pairs(function, "--function")}
    try:
        done = campaign.run(functions, keep_going=keep_going, wait=wait)
    except KeyboardInterrupt:
        echo("Interrupted. The answers so far are stored, and the same command continues.")
        raise typer.Exit(130) from None
    echo(f"Bought {counted(done.answers, 'answer')} for {format_dollars(done.spent)}.")
    accounts = campaign.accounts()
    if (
        done.batch
        and len(done.batch.items)
        and not any(s.connection for s in accounts.sources if s.name == done.batch.source)
    ):
        file = BatchFile(out, campaign.directory, form)
        file.write(done.batch.items)
        echo(describe_batch(done.batch, file.path))
    echo(f"Money: {accounts.money}.\n{done.next_step}")


def ask(
    directory: Directory,
    source: Annotated[str, Option(help="The source to ask, or a payment.")],
    ids: Annotated[str | None, Option(help="The items, such as 17,204, or a table with their ids.")] = None,
    doubtful: Annotated[int | None, Option(help="So many of the labels likeliest to be wrong.")] = None,
    out: Out = None,
    form: Form = None,
    per_row: PerRow = 1,
) -> None:
    """Open a batch of your own choice: given items, or the most doubtful labels."""
    from alp_agents.campaign.intake.items import listed_ids
    from alp_agents.campaign.reporting.outputs import BatchFile
    from alp_agents.campaign.reporting.wording import describe_batch

    campaign = open_campaign(directory)
    file = BatchFile(out, campaign.directory, form, per_row)
    batch = campaign.ask(source, listed_ids(ids or "", campaign.directory), doubtful=doubtful)
    file.write(batch.items)
    echo(describe_batch(batch, file.path))


def add(
    directory: Directory,
    results: Annotated[Path, Argument(help="The platform's export.")],
    id_column: Annotated[str | None, Option(help="The column of ids, if not named as in the items.")] = None,
    label_column: Annotated[
        str | None, Option(help="The column of answers, if it has no usual name.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Rows not to use or charge. Repeatable.")
    ] = None,
    unusable: Annotated[
        list[str] | None, Option(metavar="ANSWER", help="An answer that is paid but is no label. Repeatable.")
    ] = None,
    means: Annotated[
        list[str] | None,
        Option(
            metavar="ANSWER=CLASS", help="Another spelling of a class; * is every other answer. Repeatable."
        ),
    ] = None,
    worker_column: Annotated[
        str | None, Option(help="The column of workers, if it has no usual name.")
    ] = None,
    worker: Annotated[
        str | None, Option(help="A name for the one worker of a file without that column.")
    ] = None,
    batch: Annotated[int | None, Option(help="The batch, if the file's rows do not show it.")] = None,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Pass over items that were not posted.")
    ] = False,
) -> None:
    """Add results, whole or in part. Adding the same results again changes nothing."""
    from alp_agents.campaign.reporting.wording import describe_import

    left_out: dict[str, list[str]] = {}
    for name, value in pairs(leave_out, "--leave-out"):
        left_out.setdefault(name, []).append(value)
    campaign = open_campaign(directory)
    done = campaign.add(
        results,
        id_column=id_column,
        label_column=label_column,
        worker_column=worker_column,
        worker=worker,
        leave_out=left_out,
        unusable=unusable or (),
        means=dict(pairs(means, "--means")),
        batch=batch,
        skip_unknown=skip_unknown,
    )
    echo(describe_import(done))
    if done.repeated and not done.new and campaign.accounts().open_batches:
        echo("If these are equal answers from another worker or a later batch, say so: --worker or --batch.")
    show_money(campaign)


def cancel(
    directory: Directory, batch: Annotated[int | None, Option(help="Which, if several are open.")] = None
) -> None:
    """Stop waiting for a batch. Its answers so far stay, and late ones can still be added."""
    campaign = open_campaign(directory)
    echo(f"Cancelled the rest of batch {campaign.cancel(batch)}. Take it off the platform too.")
    show_money(campaign)


def undo(directory: Directory) -> None:
    """Take back the last import."""
    campaign = open_campaign(directory)
    echo(f"Undid the import of {campaign.undo()}.")
    show_money(campaign)
