"""`alp-campaign`. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option, echo

from alp_agents.app import new_app
from alp_agents.crowdbudget.command import allocate
from alp_agents.specs import parse_prices
from alp_gym.support.commands import run_command
from alp_gym.support.errors import InputError

if TYPE_CHECKING:
    from alp_agents.campaign.campaign import Campaign

app = new_app("Spend a real labeling budget, on any platform, through files.")

Directory = Annotated[Path, Argument(metavar="DIR", help="The campaign's folder.")]
Options = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="One of its options. Repeatable.")]


@app.command()
def start(
    directory: Directory,
    items: Annotated[Path, Option(help="A table with a row per item.")],
    classes: Annotated[str, Option(help="The two answers, such as no,yes.")],
    payments: Annotated[str, Option(help="The prices of one answer to choose from, such as 0.02,0.14,0.25.")],
    budget: Annotated[float, Option(help="The most to spend, in dollars, fees included.")],
    id_column: Annotated[str, Option(help="The column of ids.")] = "id",
    exclude: Annotated[
        list[str] | None, Option(help="A column to post but not learn from. Repeatable.")
    ] = None,
    labels_per_item: Annotated[int, Option(help="Workers per item; the majority gives the label.")] = 1,
    fee: Annotated[float, Option(help="What the platform adds to each payment: 0.2 for 20%.")] = 0.0,
    batch_size: Annotated[int | None, Option(help="Items per batch, in place of batches that grow.")] = None,
    agent: Annotated[str, Option(help="An agent's name, or the path of a saved policy.")] = "alp-bayes",
    agent_option: Options = None,
    learner: Annotated[
        str | None, Option(help="forest, linear, svm or bagging, in place of the best for such data.")
    ] = None,
    learner_option: Options = None,
    earlier: Annotated[Path | None, Option(help="Labels bought before: the id, label and price.")] = None,
    gold: Annotated[Path | None, Option(help="Labels known to be right: the id and label.")] = None,
    gold_share: Annotated[float, Option(help="Gold items to mix into a batch, as a share of it.")] = 0.0,
    seed: Annotated[int, Option(help="For the order of items, the learner and the agent.")] = 0,
    keep_order: Annotated[bool, Option("--keep-order", help="Post the items in the table's order.")] = False,
) -> None:
    """Start a campaign in a folder that holds none."""
    from alp_agents.campaign import Campaign

    campaign = Campaign.start(
        directory,
        items,
        classes=classes,
        payments=parse_prices(payments),
        budget=budget,
        id_column=id_column,
        exclude=exclude or (),
        labels_per_item=labels_per_item,
        fee=fee,
        batch_size=batch_size,
        agent=agent,
        agent_options=_options(agent_option, "--agent-option"),
        learner=learner,
        learner_options=_options(learner_option, "--learner-option"),
        earlier=earlier,
        gold=gold,
        gold_share=gold_share,
        seed=seed,
        keep_order=keep_order,
    )
    ledger = campaign.ledger()
    echo(
        f"Started a campaign in {directory} with {ledger.n_items:,} items, {len(ledger.taken):,} of them "
        f"labeled. The agent is {ledger.settings.agent} and the learner is {ledger.settings.learner}."
    )
    _show_money(campaign)


@app.command("next")
def next_batch(
    directory: Directory,
    out: Annotated[Path, Option(help="The CSV file for the items to post.")] = Path("batch.csv"),
    another: Annotated[bool, Option("--another", help="Open a new batch although one is open.")] = False,
) -> None:
    """Get the price to offer, why, and the items to post. Exits with 3 when the campaign is over."""
    from alp_agents.campaign import Campaign
    from alp_agents.campaign.reporting import outputs
    from alp_gym.tables.writing import write_csv

    campaign = Campaign(directory)
    outputs.check_destination(out, campaign.directory)
    batch = campaign.next(another=another)
    if batch is None:
        echo(f"No batch was written: {campaign.ledger().ending or 'the agent keeps the rest of the money'}.")
        raise typer.Exit(3)
    write_csv(batch.items, out, for_people=False)
    echo(outputs.describe_batch(batch, out))


@app.command()
def add(
    directory: Directory,
    results: Annotated[Path, Argument(help="The platform's export, with a row per answer.")],
    id_column: Annotated[str | None, Option(help="The column of ids, if not named as in the items.")] = None,
    label_column: Annotated[str, Option(help="The column of answers.")] = "label",
    leave_out: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Rows not to use or charge. Repeatable.")
    ] = None,
    unusable: Annotated[
        list[str] | None, Option(metavar="ANSWER", help="An answer that is paid but is no label. Repeatable.")
    ] = None,
    means: Annotated[
        list[str] | None, Option(metavar="ANSWER=CLASS", help="Another spelling of a class. Repeatable.")
    ] = None,
    worker_column: Annotated[
        str | None, Option(help="What tells two answers for one item apart, if it has no usual name.")
    ] = None,
    worker: Annotated[
        str | None, Option(help="A name for the one worker of a file without that column.")
    ] = None,
    batch: Annotated[int | None, Option(help="The batch, if the file's items were all posted twice.")] = None,
) -> None:
    """Add results, whole or in part. Adding the same results again changes nothing."""
    from alp_agents.campaign import Campaign
    from alp_agents.campaign.reporting import outputs

    left_out: dict[str, list[str]] = {}
    for name, value in _pairs(leave_out, "--leave-out"):
        left_out.setdefault(name, []).append(value)
    campaign = Campaign(directory)
    done = campaign.add(
        results,
        id_column=id_column,
        label_column=label_column,
        worker_column=worker_column,
        worker=worker,
        leave_out=left_out,
        unusable=unusable or (),
        means=dict(_pairs(means, "--means")),
        batch=batch,
    )
    echo(outputs.describe_import(done))
    if done.repeated and not done.new and campaign.ledger().open_batches:
        echo("If these are equal answers from another worker or a later batch, say so: --worker or --batch.")
    _show_money(campaign)


@app.command()
def status(directory: Directory) -> None:
    """Show the money, each price's quality and the progress, and write DIR/status.html with plots."""
    from alp_agents.campaign import Campaign
    from alp_agents.campaign.reporting.page import render_page

    campaign = Campaign(directory)
    report = campaign.status()
    echo(report)
    page = campaign.directory / "status.html"
    page.write_text(render_page(report, campaign.directory.resolve().name), encoding="utf-8")
    echo(f"\nPlots: {page}")


@app.command()
def export(
    directory: Directory,
    out: Annotated[Path, Option(help="The CSV file for the labels.")] = Path("labels.csv"),
    predict: Annotated[bool, Option("--predict", help="Add the final model's labels for the rest.")] = False,
    exact: Annotated[bool, Option("--exact", help="For programs: leave ids such as =A1 unguarded.")] = False,
) -> None:
    """Write the labels, each with its price and confidence."""
    from alp_agents.campaign import Campaign
    from alp_agents.campaign.reporting import outputs
    from alp_agents.campaign.reporting.export import COLUMNS
    from alp_gym.tables.writing import write_csv

    campaign = Campaign(directory)
    outputs.check_destination(out, campaign.directory, COLUMNS)
    labels = campaign.export(predict=predict)
    write_csv(labels, out, for_people=not exact)
    sources = ", ".join(f"{count:,} {name}" for name, count in labels["source"].value_counts().items())
    echo(f"Wrote {outputs.counted(len(labels), 'label')} to {out}{sources and ': '}{sources}.")


@app.command()
def cancel(
    directory: Directory, batch: Annotated[int | None, Option(help="Which, if several are open.")] = None
) -> None:
    """Stop waiting for a batch. Its answers so far stay, and late ones can still be added."""
    campaign = _open(directory)
    echo(f"Cancelled the rest of batch {campaign.cancel(batch)}. Take it off the platform too.")
    _show_money(campaign)


@app.command()
def undo(directory: Directory) -> None:
    """Take back the last import."""
    campaign = _open(directory)
    echo(f"Undid the import of {campaign.undo()}.")
    _show_money(campaign)


@app.command()
def extend(
    directory: Directory,
    money: Annotated[float | None, Option(help="Dollars to add to the budget.")] = None,
    payments: Annotated[str | None, Option(help="Prices to add, such as 0.05,0.08.")] = None,
    items: Annotated[Path | None, Option(help="More items, with the same columns.")] = None,
) -> None:
    """Add money, prices or items."""
    from alp_gym.support.money import format_dollars

    if (money, payments, items) == (None, None, None):
        raise InputError("give --money, --payments or --items")
    campaign = _open(directory)
    campaign.extend(money=money, payments=() if payments is None else parse_prices(payments), items=items)
    ledger = campaign.ledger()
    prices = ", ".join(map(format_dollars, ledger.settings.terms.payments))
    echo(f"The campaign has {ledger.n_items:,} items, and offers {prices}.")
    _show_money(campaign)


app.command()(allocate)


def main() -> None:
    # A command is brief, and looking for cycles among its imports, then again at exit, is a fifth of it.
    gc.disable()
    atexit.register(gc.freeze)
    run_command(app)


def _open(directory: Path) -> "Campaign":
    from alp_agents.campaign import Campaign

    return Campaign(directory)


def _show_money(campaign: "Campaign") -> None:
    ledger = campaign.ledger()
    echo(f"Money: {ledger.money}. {ledger.waiting}".strip())


def _pairs(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{option} takes two parts with = between them, not {text!r}")
    return [(name, value) for name, _, value in (text.partition("=") for text in texts or ())]


def _options(texts: list[str] | None, option: str) -> dict[str, Any]:
    return {name: _number_or_text(value) for name, value in _pairs(texts, option)}


def _number_or_text(value: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return value
