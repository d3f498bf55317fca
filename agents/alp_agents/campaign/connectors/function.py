"""A source that is a Python function."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from alp_agents.campaign.buying.batches import covered_postings
from alp_agents.campaign.connectors.base import Advance, Connector
from alp_agents.campaign.intake.delivery import Line, Meanings
from alp_agents.campaign.intake.imports import insert_answers, service_import
from alp_agents.campaign.storage.accounts import UNUSABLE, Accounts
from alp_agents.campaign.storage.database import transaction
from alp_agents.campaign.storage.pool import load_cells
from alp_agents.campaign.storage.sources import StoredSource
from alp_gym.support.errors import InputError
from alp_gym.tables import normalise_answer
from alp_gym.tables.classes import Classes
from alp_gym.tables.ids import id_text
from alp_gym.tables.names import listing

ITEMS_AT_ONCE = 100
Labeler = Callable[[pd.DataFrame], Any]


class Function(Connector):
    def __init__(self, directory: Path, source: StoredSource, function: Labeler) -> None:
        super().__init__(directory, source)
        if not callable(function):
            raise InputError(f"{source.name} needs a function from items to labels, not {function!r:.60}")
        self._function = function

    def serve(self, batch: int, advance: Advance) -> None:
        while True:
            with transaction(self.directory) as database:
                accounts = Accounts(database)
                items = covered_postings(accounts, batch)["item"].tolist()
                cells = load_cells(database, items)
            if not items:
                return
            classes, nanos = (
                Classes.named(accounts.setup.classes),
                int(accounts.batches["answer_nanos"][batch]),
            )
            for start in range(0, len(items), ITEMS_AT_ONCE):
                part = slice(start, start + ITEMS_AT_ONCE)
                lines = self._ask(items[part], cells[part].reset_index(drop=True), classes)
                with transaction(self.directory, write=True) as database:
                    insert_answers(
                        database,
                        service_import(database, self.source.name),
                        ((batch, line, nanos) for line in lines),
                    )
                advance(len(lines))

    def _ask(self, items: list[int], cells: pd.DataFrame, classes: Classes) -> list[Line]:
        name, given = self.source.name, self._function(cells)
        if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
            raise InputError(
                f"the function of {name} must give a label or None for each row, not {given!r:.60}"
            )
        table = (
            given if isinstance(given, pd.DataFrame) else pd.DataFrame({"label": list(given)}, dtype=object)
        )
        if len(table) != len(items) or "label" not in table:
            raise InputError(
                f"the function of {name} must give {len(items)} labels, one for each row, or a table with a "
                "column of them called label"
            )
        texts = id_text(table["label"]).tolist()
        workers = id_text(table["worker"]).tolist() if "worker" in table else [""] * len(items)
        labels = [max(classes.label_of(text), UNUSABLE) for text in texts]
        known = {"", *Meanings(classes).of_answers()}
        if odd := [
            text
            for text, label in zip(texts, labels, strict=True)
            if label < 0 and normalise_answer(text) not in known
        ]:
            gave, allowed = listing(dict.fromkeys(odd), 3), listing(classes.names, 20)
            message = f"the function of {name} gave {gave}, and the classes are {allowed}"
            if len(odd) == len(items) > 1:
                raise InputError(message)
            warnings.warn(f"{message}. Such answers are charged and not used", stacklevel=2)
        rows = zip(items, texts, labels, workers, strict=True)
        return [Line(None, "", item, text, label, worker=worker) for item, text, label, worker in rows]
