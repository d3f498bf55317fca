"""Tables with a row per answer: who said what about which item."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.items import Rows
from alp_gym.support.errors import InputError
from alp_gym.tables.classes import Classes
from alp_gym.tables.ids import id_text, match_ids, read_ids
from alp_gym.tables.names import cell_error, find_column, listing, usual_column

ID_NAMES = ("task", "task_id", "id", "item_id", "item")
LABEL_NAMES = ("label", "answer")
WORKER_NAMES = ("worker", "worker_id", "annotator", "annotator_id")


@dataclass(frozen=True)
class AnswerTable:
    """The cells of a table of answers, a column each. The methods turn them into numbers."""

    ids: pd.Series
    labels: pd.Series
    workers: pd.Series | None
    sources: pd.Series | None

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        *,
        id_column: Any = None,
        label_column: Any = None,
        worker_column: Any = None,
    ) -> AnswerTable:
        """A column that is not named is found by its usual names. Workers and sources may be absent."""

        def cells(name: Any, usual: Sequence[str], *, needed: bool = False) -> Any:
            column = usual_column(frame, usual) if name is None else find_column(frame, name)
            if column is None and needed:
                raise InputError(
                    f"no column is called {' or '.join(usual)}. The columns are: {listing(frame.columns)}"
                )
            return None if column is None else frame[column]

        if not len(frame):
            raise InputError("there are no answers")
        return cls(
            cells(id_column, ID_NAMES, needed=True),
            cells(label_column, LABEL_NAMES, needed=True),
            cells(worker_column, WORKER_NAMES),
            cells(None, ["source"]),
        )

    def number_items(self) -> tuple[Rows, pd.Index]:
        """Each answer's item, numbered in order of first appearance, and the items' ids as text."""
        return pd.factorize(read_ids(self.ids, unique=False))

    def items_among(self, known: Iterable[Any]) -> Rows:
        items = match_ids(self.ids, known)
        if (items < 0).any():
            raise cell_error(self.ids, items < 0, "is not the id of an item")
        return items

    def sources_among(self, names: Sequence[str]) -> Rows:
        if self.sources is None:
            if len(names) > 1:
                raise InputError(f"a column `source` must say which of {listing(names)} gave each answer")
            return np.zeros(len(self.ids), np.int64)
        sources = match_ids(self.sources, names)
        if (sources < 0).any():
            raise cell_error(self.sources, sources < 0, f"is none of the sources {listing(names)}")
        return sources

    def number_workers(self, sources: Rows, n_sources: int) -> tuple[Rows, tuple[tuple[str, ...], ...]]:
        """Each answer's worker, from 0 within its source and -1 where unknown, and their names by source."""
        workers = np.full(len(self.ids), -1, np.int64)
        if self.workers is None:
            return workers, ((),) * n_sources
        text = id_text(self.workers)
        codes, spellings = pd.factorize(text.mask(text == ""))
        names = []
        for source in range(n_sources):
            own = (sources == source) & (codes >= 0)
            workers[own], found = pd.factorize(codes[own])
            names.append(tuple(spellings[found]))
        return workers, tuple(names)

    def count_votes(self, classes: Classes) -> pd.DataFrame:
        """A row per item, indexed by its id, and a column per class."""
        (items, ids), width = self.number_items(), len(classes.names)
        votes = np.bincount(items * width + classes.read(self.labels), minlength=len(ids) * width)
        return pd.DataFrame(votes.reshape(-1, width), ids, classes.names)
