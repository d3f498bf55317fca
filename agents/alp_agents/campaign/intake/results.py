"""A platform's export, as rows of (item, answer). No platform has code of its own."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from alp_agents.campaign.intake.tables import column, item_numbers
from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, normalise_answer, normalise_answers
from alp_gym.tables.names import cell_error, listing, name_key

UNUSABLE = (
    *("cannot determine", "can't determine", "cannot tell", "can't tell", "don't know"),
    *("not sure", "unsure", "unclear", "unknown", "n/a", "skip", "skipped"),
)
NAMED_WORKER = "--worker"
"""Stands for the key column where the user names the one worker of a whole file."""

# What tells two answers for one item apart. The first is the surer, since a worker may answer twice.
_KEY_NAMES = (r"(.*[.:])?(assignment|annotation)_?id", r"(.*[.:])?(worker|annotator)(_?id)?")


class Row(NamedTuple):
    row: Any
    id: str
    item: int
    key: str
    text: str
    label: int | None


@dataclass(frozen=True)
class Results:
    rows: list[Row]
    left_out: list[Row]
    n_empty: int
    key_column: str
    digest: str

    @property
    def has_answer_ids(self) -> bool:
        return bool(re.fullmatch(_KEY_NAMES[0], self.key_column))


@dataclass(frozen=True)
class Reading:
    """How to read one table of results: the options of `Campaign.add`."""

    id_column: str
    label_column: str
    worker_column: str | None = None
    worker: str | None = None
    leave_out: Mapping[str, Any] = field(default_factory=dict)
    unusable: Iterable[str] = ()
    means: Mapping[str, str] = field(default_factory=dict)

    def read(
        self, frame: pd.DataFrame, classes: Sequence[str], ids: pd.Series, item_columns: list[str]
    ) -> Results:
        typed_ids, texts = column(frame, self.id_column), column(frame, self.label_column)
        key_column, keys = self._keys(frame, item_columns)
        is_left_out = pd.Series(False, index=frame.index)
        for name, values in self.leave_out.items():
            is_left_out |= normalise_answers(column(frame, name)).isin(map(normalise_answer, as_list(values)))
        meanings = self.meanings(classes)
        is_empty = (texts == "") & ~is_left_out & ("" not in meanings)
        # Without a key, two equal rows may be two workers' answers.
        is_copy = frame.duplicated() & (keys != "") & (key_column != NAMED_WORKER)
        counts = ~is_left_out & ~is_empty & ~is_copy

        def rows(chosen: pd.Series, labels: Iterable[int | None]) -> list[Row]:
            cells = (typed_ids[chosen], item_numbers(typed_ids[chosen], ids), keys[chosen], texts[chosen])
            return list(map(Row, frame.index[chosen], *(part.tolist() for part in cells), labels))

        remedy = ". Say what it is with --unusable ANSWER or --means ANSWER=CLASS"
        kept = rows(counts, labels_of(texts[counts], meanings, classes, remedy))
        left_out = rows(is_left_out & typed_ids.isin(ids), [None] * len(frame))
        content = repr([[row[2:] for row in kept], [row[2:] for row in left_out], key_column])
        digest = hashlib.sha256(content.encode() + frame.to_csv(index=False).encode()).hexdigest()
        return Results(kept, left_out, int(is_empty.sum()), key_column, digest)

    def meanings(self, classes: Sequence[str]) -> dict[str, int | None]:
        """The label for each known answer, and None for an unusable one."""
        labels = class_labels(classes)
        meanings = dict.fromkeys(map(normalise_answer, [*UNUSABLE, *as_list(self.unusable)])) | labels
        for answer, name in self.means.items():
            if normalise_answer(name) not in labels:
                raise InputError(f"{answer!r} cannot mean {name!r}: the classes are {listing(classes)}")
            meanings[normalise_answer(answer)] = labels[normalise_answer(name)]
        return meanings

    def _keys(self, frame: pd.DataFrame, item_columns: list[str]) -> tuple[str, pd.Series]:
        if self.worker and self.worker_column:
            raise InputError("give --worker or --worker-column, not both")
        if self.worker:
            return NAMED_WORKER, pd.Series(self.worker, index=frame.index)
        own = set(map(name_key, item_columns))
        usual = (
            name
            for pattern in _KEY_NAMES
            for name in frame.columns
            if re.fullmatch(pattern, key := name_key(name)) and not {key, re.sub(".*[.:]", "", key)} & own
        )
        name = find_column(frame, self.worker_column) if self.worker_column else next(usual, None)
        return (name_key(name), column(frame, name)) if name else ("", pd.Series("", index=frame.index))


def class_labels(classes: Sequence[str]) -> dict[str, int | None]:
    return {normalise_answer(name): label for label, name in enumerate(classes)}


def labels_of(
    texts: pd.Series, meanings: Mapping[str, int | None], classes: Sequence[str], remedy: str = ""
) -> list[int | None]:
    answers = normalise_answers(texts)
    if (unknown := ~answers.isin(list(meanings))).any():
        raise cell_error(texts, unknown, f"is neither {classes[0]!r} nor {classes[1]!r}{remedy}")
    return [meanings[answer] for answer in answers]


def as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
