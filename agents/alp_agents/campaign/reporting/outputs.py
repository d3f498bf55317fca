"""The files that the commands write. Each replaces only an output of its own kind that nobody has changed."""

import json
from pathlib import Path

import pandas as pd

from alp_agents.campaign.intake.cells import file_digests
from alp_agents.campaign.storage.database import Database, read_fact, transaction
from alp_agents.campaign.storage.pool import load_cells, load_ids
from alp_gym.support.atomic import replacing
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.tables.writing import write_csv

BATCH_ENDINGS = {"csv": ".csv", "toloka": ".tsv", "json": ".json", "jsonl": ".jsonl"}


class Output:
    """Made before the work, so that a refusal comes first. `kind` is "batch", "labels" or "predictions"."""

    def __init__(self, path: Path, directory: Path, kind: str, ending: str = ".csv") -> None:
        self.path, self._directory, self._kind = path, directory, kind
        if path.suffix.lower() != ending:
            raise InputError(f"this output is a {ending} file, so --out must end in that, unlike {path}")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and path.stat().st_size:
            with transaction(directory) as database:
                self._check_replaceable(database, file_digests(path)[0])

    def write_table(self, table: pd.DataFrame, for_people: bool) -> None:
        write_csv(table, self.path, for_people=for_people)
        self._remember()

    def write_text(self, text: str) -> None:
        with replacing(self.path.resolve()) as file:
            file.write(text.encode())
        self._remember()

    def _remember(self) -> None:
        with transaction(self._directory, write=True) as database:
            database.execute(
                "INSERT OR IGNORE INTO outputs VALUES (?, ?)", [*file_digests(self.path), self._kind]
            )

    def _check_replaceable(self, database: Database, digest: str) -> None:
        layout = read_fact(database, "items")
        if digest in layout["file_digests"]:
            raise InputError(f"{self.path} is the table of items. Choose another --out")
        if database.execute(
            "SELECT 1 FROM outputs WHERE digest = ? AND kind = ?", [digest, self._kind]
        ).fetchone():
            return
        if self._kind != "batch" or not self._holds_only_items(database, layout):
            raise InputError(
                f"{self.path} is not as this command wrote it, and may hold your work. Move it, or choose "
                "another --out"
                + ". To make corrected labels count, give just those rows to `extend --gold`"
                * (self._kind == "labels")
            )

    def _holds_only_items(self, database: Database, layout: dict) -> bool:
        """As a batch does that Python or another campaign wrote."""
        try:
            table = pd.read_csv(self.path, dtype=str, keep_default_na=False)
        except ValueError:
            return False
        if list(table.columns) != layout["columns"]:
            return False
        items = pd.Index(load_ids(database)).get_indexer(table[layout["id_column"]].str.strip())
        return bool((items >= 0).all() and (table.to_numpy() == load_cells(database, items).to_numpy()).all())


class BatchFile(Output):
    """In the `form` that is named, or else the one that the file's ending suggests."""

    def __init__(self, path: Path | None, directory: Path, form: str | None = None, per_row: int = 1) -> None:
        by_ending = {ending: name for name, ending in BATCH_ENDINGS.items()}
        self._form = (form or by_ending.get(path.suffix.lower() if path else "", "csv")).lower()
        if self._form not in BATCH_ENDINGS:
            raise InputError(f"unknown format {form!r}; choose from {', '.join(BATCH_ENDINGS)}")
        self._per_row, ending = whole_number(per_row, "--per-row", 1, 1000), BATCH_ENDINGS[self._form]
        super().__init__(path or Path(f"batch{ending}"), directory, "batch", ending)

    def write(self, items: pd.DataFrame) -> None:
        if self._per_row > 1:
            parts = (items[first :: self._per_row].reset_index(drop=True) for first in range(self._per_row))
            items = pd.concat(
                [part.add_suffix(f"_{place}") for place, part in enumerate(parts, 1)], axis=1
            ).fillna("")
        if self._form == "csv":
            self.write_table(items, for_people=False)
        elif self._form == "toloka":
            # The csv module quotes a carriage return in a cell only when lines end in one.
            self.write_text(items.add_prefix("INPUT:").to_csv(sep="\t", index=False, lineterminator="\r\n"))
        else:
            tasks = [json.dumps(task, ensure_ascii=False) for task in items.to_dict("records")]
            self.write_text(
                "\n".join(tasks) + "\n" if self._form == "jsonl" else "[" + ",\n".join(tasks) + "]\n"
            )
