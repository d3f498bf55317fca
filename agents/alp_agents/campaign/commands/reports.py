"""Looking at a campaign, and taking its labels and model away."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from alp_agents.campaign.commands.shared import Directory, open_campaign

Threshold = Annotated[
    float | None, Option(help="The probability from which the second of two classes is predicted.")
]
Exact = Annotated[bool, Option("--exact", help="For programs: leave ids such as =A1 unguarded.")]


def status(directory: Directory) -> None:
    """Show the next step, the money, each source's accuracy and the advice, and renew DIR/status.html."""
    from alp_agents.campaign.reporting.page import PAGE_NAME

    campaign = open_campaign(directory)
    echo(campaign.status(page=True))
    echo(f"\nPlots: {campaign.directory / PAGE_NAME}")


def workers(directory: Directory) -> None:
    """Show each worker's answers and estimated accuracy, with likely spammers first."""
    from alp_agents.campaign.reporting.quality import workers_for_people
    from alp_agents.campaign.reporting.wording import as_text

    table = open_campaign(directory).workers()
    echo(as_text(workers_for_people(table)) if len(table) else "No answer so far names its worker.")
    if table["likely_spammer"].any():
        echo("\nTheir answers already count for little. `alp-campaign set-aside DIR WORKER` leaves them out.")


def export(
    directory: Directory,
    out: Annotated[Path, Option(help="The CSV file for the labels.")] = Path("labels.csv"),
    predict: Annotated[bool, Option("--predict", help="Add the final model's labels for the rest.")] = False,
    threshold: Threshold = None,
    exact: Exact = False,
) -> None:
    """Write the labels, each with its price, its confidence and every class's probability."""
    from alp_agents.campaign.reporting.outputs import Output
    from alp_agents.campaign.reporting.wording import counted, describe_thresholds

    campaign = open_campaign(directory)
    file = Output(out, campaign.directory, "labels")
    labels = campaign.export(predict=predict, threshold=threshold)
    file.write_table(labels, for_people=not exact)
    sources = ", ".join(f"{count:,} {name}" for name, count in labels["source"].value_counts().items())
    echo(f"Wrote {counted(len(labels), 'label')} to {out}{sources and ': '}{sources}.")
    if (labels["source"] == "predicted").any():
        echo(describe_thresholds(labels.attrs["thresholds"]))


def predict(
    directory: Directory,
    items: Annotated[Path, Argument(help="New items, with the columns that the model learnt from.")],
    out: Annotated[Path, Option(help="The CSV file for the predictions.")] = Path("predictions.csv"),
    threshold: Threshold = None,
    exact: Exact = False,
) -> None:
    """Label new items with the campaign's model."""
    from alp_agents.campaign.reporting.outputs import Output
    from alp_agents.campaign.reporting.wording import counted, describe_thresholds

    campaign = open_campaign(directory)
    file = Output(out, campaign.directory, "predictions")
    table = campaign.predict(items, threshold=threshold)
    file.write_table(table, for_people=not exact)
    counts = ", ".join(f"{count:,} {name}" for name, count in table["label"].value_counts().items())
    echo(f"Wrote {counted(len(table), 'prediction')} to {out}: {counts}.")
    echo(describe_thresholds(table.attrs["thresholds"]))
