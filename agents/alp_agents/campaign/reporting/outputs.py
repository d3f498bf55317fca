"""What the commands write and say."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from alp_agents.campaign.batches import Batch
from alp_agents.campaign.intake.imports import Import
from alp_agents.campaign.intake.tables import file_digests
from alp_agents.campaign.storage.database import Database, read_fact, transaction
from alp_agents.campaign.storage.pool import load_cells, load_ids
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars


def check_destination(out: Path, directory: Path, columns: list[str] | None = None) -> None:
    """A command replaces only a file like its own: one with these columns or, without them, a batch.

    Results that have not been added yet are then safe from a slip of the hand.
    """
    if out.suffix.lower() != ".csv":
        raise InputError(f"the output is a CSV file, so --out must end in .csv, unlike {out}")
    if not out.parent.is_dir():
        raise InputError(f"cannot write {out}: there is no folder {out.parent}")
    if not out.exists() or not out.stat().st_size:
        return
    try:
        table = pd.read_csv(out, dtype=str, keep_default_na=False)
    except ValueError:
        table = pd.DataFrame()
    with transaction(directory) as database:
        layout = read_fact(database, "items")
        if file_digests(out)[0] in layout["file_digests"]:
            raise InputError(f"{out} is the table of items. Choose another --out")
        if list(table.columns) != (columns or layout["columns"]):
            raise InputError(f"{out} holds another kind of table. Move it, or choose another --out")
        if columns is None and _was_filled_in(database, table, layout["id_column"]):
            raise InputError(f"cells in {out} were filled in. Move it, or choose another --out")


def _was_filled_in(database: Database, batch: pd.DataFrame, id_column: str) -> bool:
    items = pd.Index(load_ids(database)).get_indexer(batch[id_column].str.strip())
    was_empty = load_cells(database, items[items >= 0]).to_numpy() == ""
    return bool((batch.to_numpy()[items >= 0][was_empty] != "").any())


def describe_batch(batch: Batch, out: Path) -> str:
    workers = f" from each of {batch.labels_per_item} workers" if batch.labels_per_item > 1 else ""
    lines = [
        f"Batch {batch.number}: offer {format_dollars(batch.payment)} an answer{workers} "
        f"for the {counted(len(batch.items), 'item')} in {out}. "
        f"That reserves {format_dollars(batch.reserved)}.",
        f"Why: {batch.reason}",
    ]
    if not batch.is_new:
        lines.append(
            "This batch was open already, so do not post it twice. Add its results, cancel it, "
            "or open one beside it with --another."
        )
    return "\n".join(lines)


def describe_import(done: Import) -> str:
    if not (done.new or done.revised or done.withdrawn):
        headline = "Nothing new, so nothing changed."
    elif done.charged < 0:
        headline = (
            f"Added {counted(done.new, 'answer')}, and took {format_dollars(-done.charged)} off the spend."
        )
    else:
        headline = f"Added {counted(done.new, 'answer')} for {format_dollars(done.charged)}."
    details = {
        "Unusable, and charged": done.unusable,
        "Added before": done.repeated,
        "Revised": done.revised,
        "Left out, and not charged": done.left_out,
        "Of those, charged before": done.withdrawn,
        "Rows without an answer": done.empty,
    }
    return " ".join([headline, *(f"{name}: {count:,}." for name, count in details.items() if count)])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
