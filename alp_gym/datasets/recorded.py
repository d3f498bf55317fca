"""A task together with the answers that real sources gave about its items."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.buyer.terms import MAX_ANSWERS, Source
from alp_gym.datasets import RECORDED, ready_task
from alp_gym.datasets.choices import Choices
from alp_gym.datasets.once import once_per_file
from alp_gym.datasets.own import Labeled, read_labeled
from alp_gym.datasets.public import PUBLIC_SETS
from alp_gym.datasets.sources import SourceRow, read_source_rows
from alp_gym.items import Rows, Task
from alp_gym.support.errors import InputError
from alp_gym.tables.answers import AnswerTable
from alp_gym.tables.ids import match_ids, read_ids
from alp_gym.tables.names import listing, usual_column
from alp_gym.tables.opening import opened

__all__ = ["RECORDED", "Recorded", "load_recorded"]


@dataclass(frozen=True, eq=False)
class Recorded:
    """The four arrays have an entry per answer, in the order of the table. They are shared and read-only."""

    task: Task
    sources: tuple[Source, ...]
    answer_items: Rows
    """Rows of the task."""
    answer_sources: Rows
    answer_workers: Rows
    """From 0 within each source, and -1 where unknown."""
    answer_labels: Rows
    workers: tuple[tuple[str, ...], ...]
    """Their names, by source."""
    budget: float | None = None
    """A named set's usual budget, in dollars."""

    def digest(self) -> str:
        """A hash of all that an episode depends on, whatever files it came from."""
        sources = [(s.name, s.price_nanos, s.max_answers, s.trusted, s.fee_nanos) for s in self.sources]
        digest = hashlib.sha256(json.dumps([self.task.digest(), sources]).encode())
        for array in (self.answer_items, self.answer_sources, self.answer_workers, self.answer_labels):
            digest.update(array.astype("<i8").tobytes())
        return digest.hexdigest()


def load_recorded(dataset: Any, *, sources: Any = None, answers: Any = None, **choices: Any) -> Recorded:
    """One of `RECORDED`, or a user's tables of items, sources and answers. Other keywords are `load_task`'s.

    With a named set, `sources` picks some of its sources, or gives them other prices.
    """
    chosen = Choices(**choices)
    if isinstance(dataset, str) and dataset in RECORDED:
        if answers is not None:
            raise InputError(f"`answers` is for your own table; {dataset!r} has its own")
        return _named(dataset, chosen, sources)
    if sources is None or answers is None:
        names = ", ".join(RECORDED)
        raise InputError(f"recorded answers need both `sources` and `answers`, or a dataset among {names}")
    rows = read_source_rows(sources)
    if chosen.id_column is None and ready_task(dataset) is None and not isinstance(dataset, tuple | list):
        chosen = replace(chosen, id_column="id")
    return _with_answers(answers, read_labeled(dataset, chosen), _offered(rows), False)


def _named(name: str, choices: Choices, sources: Any) -> Recorded:
    from alp_gym.datasets.download import fetch

    public = PUBLIC_SETS[name]
    rows = read_source_rows(public.sources if sources is None else sources)
    known = [source["source"] for source in public.sources]
    names = pd.Series([row.source.name for row in rows])
    if len(unknown := names[match_ids(names, known) < 0]):
        raise InputError(f"{name!r} has no source {unknown.iloc[0]!r}. Its sources are: {listing(known)}")
    recorded = _with_answers(fetch(name).answers, read_labeled(name, choices), _offered(rows), True)
    return replace(recorded, budget=public.budget)


def _offered(rows: tuple[SourceRow, ...]) -> tuple[Source, ...]:
    """`max_answers` is 0 where the recorded answers are to settle it."""
    return tuple(
        row.source if "max_answers" in row.stated else replace(row.source, max_answers=0) for row in rows
    )


@once_per_file
def _with_answers(answers: Any, labeled: Labeled, offered: tuple[Source, ...], skip_others: bool) -> Recorded:
    positions = pd.Series(np.arange(len(labeled.task.labels)))
    ids = read_ids(positions if labeled.ids is None else labeled.ids, unique=True)
    names = [source.name for source in offered]
    with opened(answers, "answers", ["label"]) as frame:
        if skip_others:
            frame = frame[match_ids(frame["source"], names) >= 0]
        table = AnswerTable.of(frame, id_column=usual_column(frame, [str(ids.name), "id"]))
        items, sources = table.items_among(ids), table.sources_among(names)
        labels = labeled.classes.read(table.labels).astype(np.int64)
        workers, worker_names = table.number_workers(sources, len(names))
        most = [int(np.bincount(items[sources == source], minlength=1).max()) for source in range(len(names))]
        if 0 in most:
            raise InputError(
                f"the source {names[most.index(0)]!r} gave no answer. Add its answers, or drop it"
            )
    settled = tuple(
        replace(source, max_answers=source.max_answers or min(count, MAX_ANSWERS))
        for source, count in zip(offered, most, strict=True)
    )
    for array in (items, sources, workers, labels):
        array.flags.writeable = False
    return Recorded(labeled.task, settled, items, sources, workers, labels, worker_names)
