"""Finding the separator and the header in the first rows of a delimited file."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from alp_gym.tables.names import name_key

# Where two fit equally well the earlier wins, as commas also occur inside numbers and sentences.
_SEPARATORS = "\t;,|"
SAMPLE_ROWS = 200
HEADER_WITHIN = 30
_NUMBER = re.compile(r"\s*[+-]?[0-9]+([.,][0-9]+)?\s*")

Record = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    spaced: bool
    """Whether a space follows each separator."""
    rows_above: int
    header: Record
    width: int
    body_start: int
    """In bytes. pandas' own `skiprows` can skip a row too many after an empty one."""


def lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")


def find_layout(content: bytes, wanted: Collection[str], separators: str = _SEPARATORS) -> Layout | None:
    """None where the file has no cell at all."""
    samples = {separator: _sample(content, separator) for separator in separators}
    separator = max(samples, key=lambda candidate: _fit(samples[candidate]))
    if not _fit(samples[separator]) and "," in separators:
        # One column. Its commas, if they are not quoted, belong to the cells.
        separator = next((s for s in ",\t" if all(len(record) < 2 for record in samples[s])), "\t")
    records = samples[separator]
    if not any(map(_filled, records)):
        return None
    above = header_position(records, wanted)
    reader = csv.reader(lines(content), delimiter=separator)
    typed = next(islice(reader, above, None), [])
    if separator == "," and above == len(records[0]) == 1 and any(cell.startswith(" ") for cell in typed):
        return find_layout(content, wanted, "\t")  # Not a title and a header, but a header and a sentence.
    spaced = len(typed) > 1 and all(cell.startswith(" ") for cell in typed[1:] if cell)
    body_start = len("".join(islice(lines(content), reader.line_num)).encode())
    body_start += len(codecs.BOM_UTF8) * content.startswith(codecs.BOM_UTF8)
    return Layout(separator, spaced, above, records[above], max(map(len, records[above:])), body_start)


def _sample(content: bytes, separator: str) -> list[Record]:
    return list(islice(csv.reader(lines(content), delimiter=separator, skipinitialspace=True), SAMPLE_ROWS))


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)


def _has_number(record: Record) -> bool:
    return any(map(_NUMBER.fullmatch, record))


def _usual_length(records: list[Record]) -> int:
    lengths = Counter(len(record) for record in records if _filled(record))
    return max(lengths, key=lambda length: (lengths[length], length), default=0)


def _fit(records: list[Record]) -> float:
    """The share of rows that a separator splits, or 0 if that gives no table."""
    records = [record for record in records if _filled(record)]
    split = [record for record in records if len(record) > 1]
    if 2 * len(split) < len(records) or not split:
        return 0
    usual = _usual_length(split)
    regular = sum(len(record) == usual for record in split)
    below = len(records) - records.index(split[0])
    if len(records[0]) == 1 and (all(map(_NUMBER.fullmatch, split[0])) or regular < 0.7 * (below - 1)):
        return 0  # Not a title and a table, but one column of decimal commas or of sentences.
    return (len(split) + regular) / len(records)


def header_position(records: list[Record], wanted: Collection[str]) -> int:
    """The first row that is no title, export detail or row of group names."""
    candidates = [position for position, record in enumerate(records) if _filled(record)][:HEADER_WITHIN]
    keys = set(map(name_key, wanted))
    for position in candidates if keys else ():
        record = records[position]
        if keys <= set(map(name_key, record)) and 2 * _filled(record) > min(_usual_length(records), 2):
            return position

    width = min(max(map(_filled, records)), _usual_length(records))
    for position in candidates:
        record = records[position]
        # pandas and R leave the name of the index column empty.
        named = _filled(record) + (len(record) > 1 and not record[0].strip() and _filled(record[1:2]))
        set_apart = named <= 2 and any(not _filled(below) for below in records[position + 1 : position + 4])
        if named >= width or (named > max(2, width / 2) and not set_apart):
            if position == candidates[0] or not _has_number(record) or named > 3:
                return position
            break
    return next(
        (position for position in candidates if _filled(records[position]) > 1), min(candidates, default=0)
    )
