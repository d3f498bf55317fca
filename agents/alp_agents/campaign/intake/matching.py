"""Telling which rows of an export are new, and which batch each of those answers.

Exports overlap: they come in parts, or hold everything so far, and a row's status may have changed.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from alp_agents.campaign.intake.results import NAMED_WORKER, Results, Row
from alp_agents.campaign.storage.database import Database
from alp_agents.campaign.storage.ledger import Ledger
from alp_gym.support.errors import InputError
from alp_gym.tables.names import listing

_TELL_WORKERS_APART = (
    "name the column of workers with --worker-column, or the file's one worker with --worker"
)


class Stored(NamedTuple):
    answer: int
    batch: int
    item: int
    key: str
    label: int | None
    key_column: str


Pairs = list[tuple[Stored, Row]]


@dataclass(frozen=True)
class Changes:
    """A revised answer is withdrawn, and stored anew in the same batch."""

    new: list[tuple[int, Row]]
    revised: Pairs
    withdrawn: list[Stored]
    n_repeated: int


class Matcher:
    def __init__(self, database: Database, ledger: Ledger, results: Results, batch: int | None) -> None:
        self._results = results
        self._labels_per_item = ledger.settings.labels_per_item
        self._cancelled = set(ledger.batches.index[ledger.batches["cancelled"] > 0])
        self._cost = ledger.batches["answer_micros"].to_dict()
        self._batches = _possible_batches(ledger, results, batch)
        self._unmatched: dict[int, list[Stored]] = defaultdict(list)
        self._returned: Counter[tuple[int, int]] = Counter()
        query = f"SELECT {', '.join(Stored._fields)} FROM charged_answers WHERE batch > 0 ORDER BY answer"
        for stored in map(Stored._make, database.execute(query)):
            self._unmatched[stored.item].append(stored)
            self._returned[stored.batch, stored.item] += 1

    def changes(self) -> Changes:
        repeated, rows = self._pair(
            self._results.rows, lambda s, r: self._same_key(s, r) and s.label == r.label
        )
        # Where one side has no key, or a key from another column, only the answer itself is left to go by.
        guessed, rows = self._pair(rows, lambda s, r: not self._has_keys(s, r) and s.label == r.label)
        revised, rows = self._pair(rows, self._same_key)
        withdrawn, _ = self._pair(self._results.left_out, self._same_key)
        self._returned.subtract((stored.batch, stored.item) for stored, _ in withdrawn)
        if rows or revised:
            self._refuse_doubtful(guessed, [] if self._results.has_answer_ids else repeated + revised)
        new = [(self._batch_for(row), row) for row in rows]
        return Changes(new, revised, [stored for stored, _ in withdrawn], len(repeated) + len(guessed))

    def _has_keys(self, stored: Stored, row: Row) -> bool:
        key_column = self._results.key_column
        return key_column == NAMED_WORKER or bool(stored.key and row.key and stored.key_column == key_column)

    def _same_key(self, stored: Stored, row: Row) -> bool:
        return self._has_keys(stored, row) and stored.key == row.key

    def _may_be(self, stored: Stored, row: Row) -> bool:
        """An answer's own id settles it. Otherwise the file must be about the stored answer's batch."""
        has_id = self._results.has_answer_ids and self._same_key(stored, row)
        return has_id or stored.batch in self._batches[row.item]

    def _pair(self, rows: list[Row], is_same: Callable[[Stored, Row], bool]) -> tuple[Pairs, list[Row]]:
        """The rows that are stored already, each with a stored answer of its own, and the other rows."""
        pairs, others = [], []
        for row in rows:
            candidates = self._unmatched[row.item]
            found = next((s for s in candidates if self._may_be(s, row) and is_same(s, row)), None)
            if found is None:
                others.append(row)
            else:
                candidates.remove(found)
                pairs.append((found, row))
        return pairs, others

    def _refuse_doubtful(self, by_answer: Pairs, by_worker: Pairs) -> None:
        """What looks like a stored answer may be a new one, unless the file repeats all of that batch."""
        not_repeated = {stored.batch for answers in self._unmatched.values() for stored in answers}
        for stored, row in by_answer + by_worker:
            others = self._batches[row.item] - self._cancelled - {stored.batch}
            waiting = [batch for batch in others if self._has_room(batch, row.item)]
            if stored.batch in not_repeated and waiting:
                raise InputError(
                    f"row {row.row}: this may be the answer for item {row.id!r} in batch {stored.batch} "
                    f"again, or a new one in batch {waiting[0]}. Name the file's batch with --batch"
                )
        for stored, row in by_answer:
            if stored.batch in not_repeated and self._has_room(stored.batch, row.item):
                raise InputError(
                    f"row {row.row}: item {row.id!r} has the answer {row.text!r} already, and this may be "
                    f"the same one or another worker's. Put all of the batch's results in one file, "
                    f"or {_TELL_WORKERS_APART}"
                )

    def _has_room(self, batch: int, item: int) -> bool:
        return self._returned[batch, item] < self._labels_per_item

    def _batch_for(self, row: Row) -> int:
        if not self._batches[row.item]:
            raise InputError(f"row {row.row}: item {row.id!r} was not posted in that batch, or not at all")
        with_room = sorted(batch for batch in self._batches[row.item] if self._has_room(batch, row.item))
        if len({self._cost[batch] for batch in with_room}) > 1:
            raise InputError(
                f"row {row.row}: item {row.id!r} lacks an answer in batches {listing(with_room)}, whose "
                "prices differ. Add one batch's results at a time, and name it with --batch"
            )
        batch = max(with_room or self._batches[row.item], key=lambda b: (b not in self._cancelled, b))
        if not row.key and not with_room:
            raise InputError(
                f"row {row.row}: item {row.id!r} has all the answers that were ordered. "
                f"For one more, {_TELL_WORKERS_APART}. For a correction, undo the import first"
            )
        self._returned[batch, row.item] += 1
        return batch


def _possible_batches(ledger: Ledger, results: Results, batch: int | None) -> dict[int, set[int]]:
    """For an item in several batches, the file's other rows say which of them the file is about."""
    items = {row.item for row in (*results.rows, *results.left_out)}
    postings = ledger.postings[(ledger.postings["batch"] > 0) & ledger.postings["item"].isin(items)]
    posted_in: dict[int, set[int]] = {item: set() for item in items}
    for number, item in postings[["batch", "item"]].to_numpy().tolist():
        if batch in (None, number):
            posted_in[item].add(number)
    certain = {number for numbers in posted_in.values() if len(numbers) == 1 for number in numbers}
    rows = Counter(row.item for row in results.rows)
    for item, numbers in posted_in.items():
        if len(numbers & certain) * ledger.settings.labels_per_item >= max(rows[item], 1):
            numbers &= certain
    return posted_in
