"""Options and lines of output that several commands have."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from alp_agents.specs import parse_spec
from alp_gym.support.errors import InputError

if TYPE_CHECKING:
    from alp_agents.campaign.campaign import Campaign

Directory = Annotated[Path, Argument(metavar="DIR", help="The campaign's folder.")]
Payments = Annotated[str | None, Option(help="Prices of one answer to choose from, such as 0.02,0.14,0.25.")]
SourceTable = Annotated[Path | None, Option(help="A table with a row per source: its name, price and more.")]
SourceSpecs = Annotated[
    list[str] | None,
    Option(metavar="SPEC", help="A source, as 'expert(price=0.5, trusted=true)'. Repeatable."),
]
Gold = Annotated[Path | None, Option(help="Labels known to be right: the id and label.")]


def open_campaign(directory: Path) -> Campaign:
    from alp_agents.campaign import Campaign

    return Campaign(directory)


def show_money(campaign: Campaign) -> None:
    from alp_agents.campaign.reporting.steps import next_step

    accounts = campaign.accounts()
    echo(f"Money: {accounts.money}. {accounts.waiting}".strip())
    echo(next_step(accounts, campaign.directory))


def sources_of(table: Path | None, specs: list[str] | None) -> Any:
    if table and specs:
        raise InputError("give --sources or --source, not both")
    return table or [{"source": spec.target, **spec.options} for spec in map(parse_spec, specs or ())] or None


def pairs(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{option} takes two parts with = between them, not {text!r}")
    return [(name, value) for name, _, value in (text.partition("=") for text in texts or ())]


def options_of(texts: list[str] | None, option: str) -> dict[str, Any]:
    return {name: _number_or_text(value) for name, value in pairs(texts, option)}


def _number_or_text(value: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return value
