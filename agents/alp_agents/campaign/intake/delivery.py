"""A table of results, read into a line per answer."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from alp_agents.campaign.intake import mixups, platforms
from alp_agents.campaign.intake.cells import as_list, column
from alp_agents.campaign.storage.accounts import UNUSABLE, Accounts
from alp_agents.campaign.storage.database import Database, read_fact
from alp_agents.campaign.storage.pool import load_ids
from alp_agents.campaign.storage.sources import source_named
from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, normalise_answer, normalise_answers
from alp_gym.tables.classes import Classes
from alp_gym.tables.ids import match_ids
from alp_gym.tables.names import cell_error, listing

NO_LABEL = (
    *("cannot determine", "can't determine", "cannot tell", "can't tell", "don't know"),
    *("not sure", "unsure", "unclear", "unknown", "n/a", "skip", "skipped", "ignore"),
)
EVERY_OTHER = "*"
_AWAITING_REVIEW = ("submitted", "pending", "active", "awaiting review")
# What a spreadsheet leaves of a long number is the same for many ids.
_ROUNDED = r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+"


class Line(NamedTuple):
    """What one row says. Its `answer_id`, `worker`, `source`, `changed` and `reviewed` may be unknown."""

    row: Any
    id: str
    item: int
    text: str
    label: int
    answer_id: str = ""
    worker: str = ""
    left_out: bool = False
    source: int | None = None
    changed: float | None = None
    reviewed: bool | None = None


@dataclass(frozen=True)
class Delivery:
    lines: list[Line]
    is_one_workers: bool
    """Whether the user said that all of it is from one worker, and so from none before."""
    n_empty: int
    n_foreign: int
    """Rows about items that the campaign did not post, such as the platform's control tasks."""

    def digest(self) -> str:
        return hashlib.sha256(repr([line[2:] for line in self.lines]).encode()).hexdigest()


@dataclass(frozen=True)
class Meanings:
    """How answers are read as classes."""

    classes: Classes
    unusable: Iterable[str] = ()
    means: Mapping[str, str] = field(default_factory=dict)

    def of_answers(self) -> dict[str, int]:
        known = dict.fromkeys(map(normalise_answer, NO_LABEL), UNUSABLE) | dict(self.classes.labels)
        for answer in map(normalise_answer, as_list(self.unusable)):
            known.setdefault(answer, UNUSABLE)
        for answer, name in self.means.items():
            if (label := self.classes.label_of(name)) < 0:
                raise InputError(
                    f"{answer!r} cannot mean {name!r}: the classes are {listing(self.classes.names)}"
                )
            known[normalise_answer(answer)] = label
        return known

    def read(self, texts: pd.Series, remedy: str = "") -> pd.Series:
        known, answers = self.of_answers(), normalise_answers(texts)
        labels = answers.map(
            known | {a: n for a in set(answers) - set(known) if (n := self.classes.label_of(a)) >= 0}
        )
        if EVERY_OTHER in known:
            labels = labels.fillna(known[EVERY_OTHER])
        if labels.isna().any():
            raise cell_error(
                texts, labels.isna(), f"is none of the classes {listing(self.classes.names, 20)}{remedy}"
            )
        return labels.astype(int)


@dataclass(frozen=True)
class ImportOptions:
    """How to read one table of results: the options of `Campaign.add`."""

    meanings: Meanings
    id_column: str | None = None
    label_column: str | None = None
    worker_column: str | None = None
    worker: str | None = None
    leave_out: Mapping[str, Any] = field(default_factory=dict)
    skip_unknown: bool = False

    def read(self, frame: pd.DataFrame, database: Database, accounts: Accounts) -> Delivery:
        layout = read_fact(database, "items")
        frame, label_name = platforms.with_plain_labels(frame, self.label_column, self.meanings.classes)
        if self.id_column and "*" in self.id_column and self.id_column not in frame:
            frame = platforms.one_item_a_row(frame, self.id_column, label_name)
        rows, frame = frame.index, frame.reset_index(drop=True)
        ids = column(frame, mixups.id_column(frame, self.id_column, layout))
        texts = column(frame, platforms.label_column(frame, label_name))
        items = match_ids(ids, load_ids(database))
        answer_ids, workers = self._keys(frame, layout["columns"])
        status = platforms.usual(frame, platforms.STATUSES, layout["columns"])
        statuses = normalise_answers(frame[status]) if status else pd.Series("", frame.index)

        was_posted = np.isin(items, accounts.postings["item"][accounts.postings["batch"] > 0])
        is_foreign = (platforms.is_control(frame) | self.skip_unknown) & ~was_posted
        left_out = self._left_out(frame)
        is_empty = (texts == "") & ~left_out & ~is_foreign & ("" not in self.meanings.of_answers())
        counts = ~left_out & ~is_empty & ~is_foreign
        if (unknown := counts & (items < 0)).any():
            problem = "is not the id of an item in this campaign. To pass over such rows, give --skip-unknown"
            raise cell_error(ids.set_axis(rows), unknown, problem)
        mixups.check_columns(frame[counts], ids.name, texts.name, items[counts], database, accounts)
        mixups.warn_of_rejected(statuses[counts], status)
        remedy = ". Say what it is with --unusable ANSWER or --means ANSWER=CLASS"
        labels = np.full(len(frame), UNUSABLE)
        labels[counts] = self.meanings.read(texts.set_axis(rows)[counts.to_numpy()], remedy)

        sources = _sources(frame, layout["columns"], accounts)
        changed = platforms.change_times(frame, layout["columns"])
        reviewed = (~statuses.isin(_AWAITING_REVIEW)).astype(object).where(statuses != "", None)
        cells = [rows, ids, items, texts, labels, answer_ids, workers, left_out, sources]
        cells += [changed.astype(object).where(changed.notna(), None), reviewed]
        kept = (counts | (left_out & was_posted)).to_numpy()
        lines = list(map(Line, *(each[kept].tolist() for each in cells), strict=True))
        return Delivery(lines, bool(self.worker), int(is_empty.sum()), int(is_foreign.sum()))

    def _left_out(self, frame: pd.DataFrame) -> pd.Series:
        found = pd.Series(False, index=frame.index)
        for name, values in self.leave_out.items():
            cells = normalise_answers(column(frame, name))
            wanted = [normalise_answer(value) for value in as_list(values)]
            found |= cells.isin(wanted)
            for value in as_list(values):
                if len(frame) and not (cells == normalise_answer(value)).any():
                    message = f"no row has {name}={value}, so that leaves nothing out. The column holds: "
                    message += listing(column(frame, name).unique(), 8)
                    if cells[~cells.isin(wanted)].isin(mixups.REJECTED).any():
                        raise InputError(message)
                    warnings.warn(message, mixups.ResultsWarning, stacklevel=4)
        return found

    def _keys(self, frame: pd.DataFrame, item_columns: list[str]) -> tuple[pd.Series, pd.Series]:
        """Each answer's own id, and its worker."""
        if self.worker and self.worker_column:
            raise InputError("give --worker or --worker-column, not both")
        names = [
            platforms.usual(frame, each, item_columns) for each in (platforms.ANSWER_IDS, platforms.WORKERS)
        ]
        if self.worker_column and (named := find_column(frame, self.worker_column)) != names[0]:
            names[1] = named
        answer_ids, workers = (
            column(frame, name)
            .str.replace(f"^{_ROUNDED}$", "", regex=True)
            .str.replace(r"^([0-9]+)\.0$", r"\1", regex=True)
            if name
            else pd.Series("", frame.index)
            for name in names
        )
        return answer_ids, pd.Series(str(self.worker), frame.index) if self.worker else workers


def _sources(frame: pd.DataFrame, item_columns: list[str], accounts: Accounts) -> pd.Series:
    """A column `source` counts only if it names the campaign's sources. SageMaker's holds the item's text."""
    if name := platforms.usual(frame, ["source"], item_columns):
        found = {cell: source_named(accounts.sources, cell) for cell in frame[name].unique()[:200]}
        if None not in found.values():
            return frame[name].map(found)
    return pd.Series([None] * len(frame), frame.index, object)
