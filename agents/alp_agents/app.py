"""What the commands share: their Typer settings, and the options that become the environment's keywords."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from alp_agents.specs import load_object, parse_prices, split_list


def new_app(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def option(help: str, metavar: str | None = None) -> Any:
    """For an option whose default is None, and whose help says what that means."""
    return typer.Option(help=help, metavar=metavar, show_default=False)


Target = Annotated[str | None, option("Your table's column of labels.", "COLUMN")]
Positive = Annotated[list[str] | None, option("The positive class. Repeat it for more.", "CLASS")]
Exclude = Annotated[list[str] | None, option("A column to leave out. Repeat it for more.", "COLUMN")]
Kind = Annotated[list[str] | None, option("A column's kind, where the guess is wrong.", "COLUMN=KIND")]
Embed = Annotated[bool, typer.Option("--embed", help="Add the embedding of each text column.")]
EmbedModel = Annotated[str | None, option("Embed with this model: a hub's name, or a folder.", "NAME")]
Sources = Annotated[str | None, option("A table of sources, or how many to draw.", "TABLE")]
Answers = Annotated[str | None, option("A table of the sources' recorded answers.", "TABLE")]
IdColumn = Annotated[str | None, option("The items' column that the answers refer to.", "COLUMN")]
Fusion = Annotated[str | None, option("How answers become labels. Default: each agent's own.", "NAME")]
Learner = Annotated[str | None, option("forest, svm, bagging, linear, or module:classifier.", "NAME")]
BatchSize = Annotated[int | None, option("Labels per batch. Default: 10.")]
LabelsPerItem = Annotated[int | None, option("Fused by majority vote. Default: 1.")]
GoldLabels = Annotated[int | None, option("True labels that the requester has. Default: 0.")]
Errors = Annotated[str | None, option("The kind of workers' errors, or one per payment.", "KIND")]

_PARSERS: dict[str, Callable[[str], Any]] = {
    "learner": load_object,
    "market": load_object,
    "sources": lambda text: int(text) if text.isdecimal() else text,
    "payments": parse_prices,
    "errors": lambda text: split_list(text) if "," in text else text,
}


def environment_keywords(**options: Any) -> dict[str, Any]:
    """The options that were given, as the environment takes them."""
    return {
        name: _PARSERS[name](value) if name in _PARSERS else value
        for name, value in options.items()
        if value is not None
    }
