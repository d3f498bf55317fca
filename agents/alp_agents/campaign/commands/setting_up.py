"""Starting a campaign, and changing what it may buy and whom it listens to."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from alp_agents.campaign.commands.shared import (
    Directory,
    Gold,
    Payments,
    SourceSpecs,
    SourceTable,
    open_campaign,
    options_of,
    show_money,
    sources_of,
)
from alp_agents.specs import parse_prices
from alp_gym.support.errors import InputError

Options = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="One of its options. Repeatable.")]


def start(
    directory: Directory,
    items: Annotated[Path, Option(help="A table with a row per item.")],
    classes: Annotated[str, Option(help="The possible answers, such as no,yes.")],
    budget: Annotated[float, Option(help="The most to spend, in dollars, fees included.")],
    payments: Payments = None,
    sources: SourceTable = None,
    source: SourceSpecs = None,
    instructions: Annotated[str | None, Option(help="What to ask a language model about each item.")] = None,
    id_column: Annotated[str, Option(help="The column of ids.")] = "id",
    exclude: Annotated[
        list[str] | None, Option(help="A column to post but not learn from. Repeatable.")
    ] = None,
    kind: Annotated[
        list[str] | None, Option(metavar="COLUMN=KIND", help="What a column holds. Repeatable.")
    ] = None,
    embed: Annotated[bool, Option("--embed", help="Learn from embeddings of the text as well.")] = False,
    embed_model: Annotated[str | None, Option(help="Another model for that: its hub name or folder.")] = None,
    labels_per_item: Annotated[int, Option(help="Workers to ask at once about each item.")] = 1,
    fee: Annotated[float, Option(help="What the platform adds to each payment: 0.2 for 20%.")] = 0.0,
    min_fee: Annotated[
        float, Option(help="The least that it adds, in dollars: 0.01 on Mechanical Turk.")
    ] = 0.0,
    batch_size: Annotated[int | None, Option(help="Items per batch, in place of batches that grow.")] = None,
    agent: Annotated[
        str, Option(help="An agent's name, a saved policy's path, or module:Class.")
    ] = "alp-select",
    agent_option: Options = None,
    learner: Annotated[
        str | None,
        Option(help="forest, linear, svm, bagging or module:classifier, in place of the best for such data."),
    ] = None,
    learner_option: Options = None,
    earlier: Annotated[
        Path | None,
        Option(help="Answers bought before: the id, label and, if known, source, worker and price."),
    ] = None,
    gold: Gold = None,
    gold_share: Annotated[float, Option(help="Gold items to mix into a batch, as a share of it.")] = 0.0,
    seed: Annotated[int, Option(help="For the order of items, the learner and the agent.")] = 0,
    keep_order: Annotated[bool, Option("--keep-order", help="Post the items in the table's order.")] = False,
) -> None:
    """Start a campaign in a folder that holds none."""
    from alp_agents.campaign import Campaign
    from alp_agents.campaign.storage.own import name_of

    campaign = Campaign.start(
        directory,
        items,
        classes=classes,
        budget=budget,
        payments=parse_prices(payments or ""),
        sources=sources_of(sources, source),
        instructions=instructions,
        id_column=id_column,
        exclude=exclude or (),
        kinds=kind,
        embed=embed_model or embed,
        labels_per_item=labels_per_item,
        fee=fee,
        min_fee=min_fee,
        batch_size=batch_size,
        agent=agent,
        agent_options=options_of(agent_option, "--agent-option"),
        learner=learner,
        learner_options=options_of(learner_option, "--learner-option"),
        earlier=earlier,
        gold=gold,
        gold_share=gold_share,
        seed=seed,
        keep_order=keep_order,
    )
    accounts = campaign.accounts()
    agent, learner = name_of(accounts.setup.agent), name_of(accounts.setup.learner)
    echo(
        f"Started a campaign in {directory} with {accounts.n_items:,} items, {accounts.is_labeled.sum():,} "
        f"of them labeled. The agent is {agent} and the learner is {learner}."
    )
    show_money(campaign)


def extend(
    directory: Directory,
    money: Annotated[float | None, Option(help="Dollars to add to the budget.")] = None,
    payments: Payments = None,
    sources: SourceTable = None,
    source: SourceSpecs = None,
    items: Annotated[Path | None, Option(help="More items, with the same columns.")] = None,
    gold: Gold = None,
) -> None:
    """Add money, prices, sources, items or gold labels. A source that it has gets the new terms."""
    if all(option is None for option in (money, payments, sources, source, items, gold)):
        raise InputError("give --money, --payments, --sources, --source, --items or --gold")
    campaign = open_campaign(directory)
    prices, listed = parse_prices(payments or ""), sources_of(sources, source)
    campaign.extend(money=money, payments=prices, sources=listed, items=items, gold=gold)
    accounts = campaign.accounts()
    offered = ", ".join(each.name for each in accounts.sources if each.offered)
    echo(f"The campaign has {accounts.n_items:,} items, and offers {offered}.")
    show_money(campaign)


def retire(
    directory: Directory, source: Annotated[str, Argument(help="A source's name, or a payment.")]
) -> None:
    """Stop asking a source. Its answers so far still count, and `extend` brings it back."""
    campaign = open_campaign(directory)
    echo(f"{campaign.retire(source)} is no longer on offer.")
    show_money(campaign)


def set_aside(
    directory: Directory,
    worker: Annotated[str | None, Argument(help="As the results name them.")] = None,
    source: Annotated[str | None, Option(help="Only at this source or, without a worker, all of it.")] = None,
    restore: Annotated[bool, Option("--restore", help="Use these answers again.")] = False,
) -> None:
    """Stop using a worker's answers, now and later. What was paid does not change."""
    count = open_campaign(directory).set_aside(worker, source=source, restore=restore)
    echo(f"Answers {'in use again' if restore else 'set aside'}: {count:,}. What was paid stays as it was.")
