"""Telling which lines of a delivery are about stored answers, and which batch each of the others answers.

Exports overlap: they come in parts, hold everything so far, or were joined. An item may be posted twice.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from alp_agents.campaign.intake.delivery import Delivery, Line
from alp_agents.campaign.storage.accounts import UNUSABLE, Accounts
from alp_agents.campaign.storage.database import Database
from alp_gym.support.errors import InputError
from alp_gym.tables.names import listing, normalise_answer

_TELL_WORKERS_APART = (
    "name the column of workers with --worker-column, or the file's one worker with --worker"
)
_key = lru_cache(maxsize=100_000)(normalise_answer)


class StoredAnswer(NamedTuple):
    answer: int
    batch: int
    item: int
    answer_id: str
    worker: str
    label: int
    left_out: bool
    cost_nanos: int


Pairs = list[tuple[StoredAnswer, Line]]


class Matches(NamedTuple):
    new: list[tuple[int, Line]]
    """Each with its batch."""
    known: Pairs
    n_copies: int
    """Lines that are about the same answer as another line."""
    n_extra: int
    """New answers beyond those that were ordered."""


def is_older(line: Line, changed: float | None, reviewed: bool | None) -> bool | None:
    """Than another word on the same answer. None where the rows do not tell."""
    for ours, theirs in ((line.changed, changed), (line.reviewed, reviewed)):
        if ours is not None and theirs is not None and ours != theirs:
            return ours < theirs
    return None


class Matcher:
    def __init__(self, database: Database, accounts: Accounts, delivery: Delivery, batch: int | None) -> None:
        self._delivery = delivery
        self._terms = {row.Index: row for row in accounts.posted_batches.itertuples()}
        items = {line.item for line in delivery.lines}
        postings = accounts.postings[(accounts.postings["batch"] > 0) & accounts.postings["item"].isin(items)]
        self._posted: dict[int, set[int]] = defaultdict(set)
        self._room: Counter[tuple[int, int]] = Counter()
        for number, item, returned in postings[["batch", "item", "returned"]].to_numpy().tolist():
            self._room[number, item] = self._terms[number].answers_per_item - returned
            # What a service answered by itself is in no file.
            is_closed = self._terms[number].kind == "automatic" and returned and batch is None
            if batch in (None, number) and not is_closed:
                self._posted[item].add(number)
        in_file = postings["batch"].value_counts()
        self._whole = {number for number, count in in_file.items() if count == self._terms[number].items}

        self._unmatched: dict[int, list[StoredAnswer]] = defaultdict(list)
        self._answered: set[tuple[int, int, str]] = set()
        query = f"""SELECT answer, batch, item, answer_id, worker, coalesce(label, {UNUSABLE}), left_out,
                cost_nanos
            FROM standing_answers WHERE batch > 0 AND item IN (SELECT value FROM json_each(?))
            ORDER BY batch DESC, answer"""
        for stored in map(StoredAnswer._make, database.execute(query, [json.dumps(list(items))])):
            self._unmatched[stored.item].append(stored)
            self._answered.add((stored.batch, stored.item, _key(stored.worker)))

    def match(self) -> Matches:
        # Without a key, a row that is left out cannot be tied to any answer.
        lines = [line for line in self._delivery.lines if _has_key(line) or not line.left_out]
        distinct = self._without_copies(lines)
        self._likely = self._likely_batches(distinct)
        by_id, rest = self._pair(
            distinct, lambda s, r: bool(r.answer_id) and _key(s.answer_id) == _key(r.answer_id)
        )
        equal, rest = self._pair(rest, lambda s, r: self._may_be(s, r) and s.label == r.label)
        changed, rest = self._pair(rest, self._may_be)
        for stored, line in by_id + changed:
            self._room[stored.batch, stored.item] += line.left_out - stored.left_out
        guessed, again = self._answered_again(by_id, equal + changed, rest)
        if rest or again:
            self._refuse_unnamed_workers(guessed)
        new = self._place([*rest, *again])
        n_extra = sum(
            min(count, -self._room[cell]) for cell, count in _cells(new).items() if self._room[cell] < 0
        )
        n_copies = len(lines) - len(by_id) - len(guessed) - len(new)
        return Matches(new, by_id + guessed, n_copies, n_extra)

    def _possible(self, line: Line) -> set[int]:
        return {
            batch for batch in self._posted[line.item] if line.source in (None, self._terms[batch].source)
        }

    def _without_copies(self, lines: list[Line]) -> list[Line]:
        """The last word on each answer. A worker answers an item at most once in each batch."""
        groups: dict[object, list[Line]] = defaultdict(list)
        for position, line in enumerate(lines):
            key = (line.item, _key(line.answer_id), "" if line.answer_id else _key(line.worker), line.source)
            group = groups[key if _has_key(line) else position]
            place = len(group)
            while place and is_older(line, group[place - 1].changed, group[place - 1].reviewed):
                place -= 1
            group.insert(place, line)

        def most(line: Line) -> int:
            return 1 if line.answer_id else max(len(self._possible(line)), 1)

        is_joined = any(len(group) > most(group[0]) for group in groups.values())
        kept = []
        for group in groups.values():
            words = (
                list({line.text: line for line in group}.values())
                if is_joined and most(group[0]) > 1
                else group
            )
            kept += words[-most(group[0]) :]
        return kept

    def _likely_batches(self, lines: list[Line]) -> dict[int, set[int]]:
        """For an item in several batches, the file's other rows say which of them the file is about."""
        possible: dict[int, set[int]] = defaultdict(set)
        for line in lines:
            possible[line.item] |= self._possible(line)

        def certain(choices: Iterable[set[int]]) -> set[int]:
            return {batch for batches in choices if len(batches) == 1 for batch in batches}

        about = certain(possible.values())
        if any(not self._terms[batch].awaited for batch in about):
            about |= {
                batch
                for batch in self._whole
                if not self._terms[batch].awaited and self._terms[batch].returned
            }
        if not about and all(batches & self._whole for batches in possible.values()):
            about = certain(batches & self._whole for batches in possible.values()) or self._whole
        counts = Counter(line.item for line in lines if not line.left_out)
        for item, batches in possible.items():
            if sum(self._terms[batch].answers_per_item for batch in batches & about) >= max(counts[item], 1):
                batches &= about
        return possible

    def _may_be(self, stored: StoredAnswer, line: Line) -> bool:
        if (stored.answer_id and line.answer_id) or stored.batch not in self._likely[
            line.item
        ] & self._possible(line):
            return False
        if (stored.worker and line.worker) or self._delivery.is_one_workers:
            return _key(stored.worker) == _key(line.worker)
        return stored.label == line.label and not stored.left_out and not line.left_out

    def _pair(
        self, lines: list[Line], is_same: Callable[[StoredAnswer, Line], bool]
    ) -> tuple[Pairs, list[Line]]:
        """The lines that are stored already, each with a stored answer of its own, and the other lines."""
        pairs, others = [], []
        for line in lines:
            candidates = self._unmatched[line.item]
            if (found := next((stored for stored in candidates if is_same(stored, line)), None)) is None:
                others.append(line)
            else:
                candidates.remove(found)
                pairs.append((found, line))
        return pairs, others

    def _answered_again(self, by_id: Pairs, guessed: Pairs, new: list[Line]) -> tuple[Pairs, list[Line]]:
        """What looks like a stored answer is new, if the file is about a later posting of its item."""
        taken, certain, doubtful, waiting = (
            Counter(line.item for line in new if not line.left_out),
            [],
            [],
            set(),
        )
        for stored, line in sorted(guessed, key=lambda pair: pair[0].batch):
            batches = [
                b for b in self._free(line, self._likely[line.item]) if b != stored.batch and self._is_open(b)
            ]
            if sum(self._room[batch, line.item] for batch in batches) > taken[line.item]:
                taken[line.item] += not line.left_out
                doubtful.append((stored, line))
                waiting.update(batches)
            else:
                certain.append((stored, line))
        if not doubtful:
            return guessed, []
        repeats_others = any(stored.batch not in waiting for stored, _ in by_id + certain)
        if not repeats_others:
            fills = any(self._terms[batch].awaited <= len(doubtful) for batch in waiting)
            if new or fills or by_id or certain:
                return certain, [line for _, line in doubtful]
        elif not new or all(
            self._is_repeated(batch, by_id + guessed) for batch in {s.batch for s, _ in doubtful}
        ):
            return guessed, []
        stored, line = doubtful[0]
        raise InputError(
            f"row {line.row}: this may be the answer for item {line.id!r} in batch {stored.batch} again, or "
            f"a new one in batch {max(waiting & self._posted[line.item])}. Name the file's batch with "
            "--batch"
        )

    def _refuse_unnamed_workers(self, guessed: Pairs) -> None:
        """An equal answer may be another worker's, unless the file repeats all of its batch."""
        unnamed = [
            (s, line)
            for s, line in guessed
            if not (s.worker and line.worker) and self._room[s.batch, s.item] > 0
        ]
        partly = {batch for batch in {s.batch for s, _ in unnamed} if not self._is_repeated(batch, guessed)}
        for stored, line in unnamed:
            if stored.batch in partly:
                raise InputError(
                    f"row {line.row}: item {line.id!r} has the answer {line.text!r} already, and this may be "
                    f"the same one or another worker's. Put all of the batch's results in one file, "
                    f"or {_TELL_WORKERS_APART}"
                )

    def _is_repeated(self, batch: int, pairs: Pairs) -> bool:
        return sum(s.batch == batch and not s.left_out for s, _ in pairs) >= self._terms[batch].returned

    def _is_open(self, batch: int) -> bool:
        return not self._terms[batch].cancelled

    def _free(self, line: Line, batches: set[int]) -> list[int]:
        """Those that lack an answer which this line could be."""
        return sorted(batch for batch in self._unanswered(line, batches) if self._room[batch, line.item] > 0)

    def _unanswered(self, line: Line, batches: set[int]) -> set[int]:
        """By this line's worker, unless the answer has an id of its own."""
        worker = "" if line.answer_id else _key(line.worker)
        return {
            b
            for b in batches & self._possible(line)
            if not worker or (b, line.item, worker) not in self._answered
        }

    def _place(self, lines: list[Line]) -> list[tuple[int, Line]]:
        placed = []
        said = Counter((line.item, line.label) for line in self._delivery.lines if not line.left_out)
        for line in lines:
            if not (possible := self._possible(line)):
                if line.left_out:
                    continue
                raise InputError(
                    f"row {line.row}: item {line.id!r} was not posted in that batch, or not at all. To pass "
                    "over rows about items that were never posted, give --skip-unknown"
                )
            likely = self._likely[line.item] & possible or possible
            free = self._free(line, likely)
            if not free and _has_key(line):
                free = list(filter(self._is_open, self._free(line, possible)))
            if (
                not line.left_out
                and len({(self._terms[b].source, self._terms[b].answer_nanos) for b in free}) > 1
            ):
                raise InputError(
                    f"row {line.row}: item {line.id!r} lacks an answer in batches {listing(free)}, whose "
                    "prices or sources differ. Add one batch's results at a time, and name it with --batch"
                )
            if not free and not _has_key(line):
                said[line.item, line.label] -= 1
                if said[line.item, line.label]:
                    continue
                raise InputError(
                    f"row {line.row}: item {line.id!r} has all the answers that were ordered. For one more, "
                    f"{_TELL_WORKERS_APART}. For another batch's, give --batch. For a correction, undo the "
                    "import first"
                )
            batch = max(free or self._unanswered(line, likely) or likely, key=lambda b: (self._is_open(b), b))
            self._room[batch, line.item] -= not line.left_out
            self._answered.add((batch, line.item, _key(line.worker)))
            placed.append((batch, line))
        return placed


def _has_key(line: Line) -> bool:
    return bool(line.answer_id or line.worker)


def _cells(placed: list[tuple[int, Line]]) -> Counter[tuple[int, int]]:
    return Counter((batch, line.item) for batch, line in placed if not line.left_out)
