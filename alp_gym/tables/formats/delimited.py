"""CSV and TSV, from bytes to a frame whose index holds spreadsheet row numbers."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Collection
from typing import Any

import pandas as pd

from alp_gym.support.errors import InputError
from alp_gym.tables.formats.layout import SEPARATORS, Layout, find_layout, lines
from alp_gym.tables.limits import MAX_ROWS, check_limit, check_shape
from alp_gym.tables.names import loose_key

_LONGEST_CELL = 2**31 - 1
_OPENING_FENCE = re.compile("(?:\ufeff)?```[a-z]*(?=[\r\n])".encode())


def read_delimited(
    content: bytes, as_text: bool | set[str], wanted: Collection[str], separators: str = SEPARATORS
) -> pd.DataFrame:
    csv.field_size_limit(_LONGEST_CELL)
    content = _without_fence(content)
    layout = find_layout(content, wanted, separators)
    if layout is None:
        raise InputError("the file is empty")
    line_count = content.count(b"\n") or content.count(b"\r")
    check_limit(line_count - layout.rows_above - 1, MAX_ROWS, "lines")
    check_shape(1 if b'"' in content else line_count, layout.width)

    quoting = _quoting(content, layout)
    typed = [
        n for n, name in enumerate(layout.header) if as_text is True or loose_key(name) in (as_text or ())
    ]
    frame = _parse(content, layout, quoting, dtype=dict.fromkeys(typed, str))
    # pandas guesses types chunk by chunk. Where the guesses differ, go back to what was typed.
    if mixed := [position for position, cells in frame.items() if _is_mixed(cells)]:
        frame = _parse(content, layout, quoting, dtype=dict.fromkeys(typed + mixed, str))
    frame.index = pd.RangeIndex(layout.rows_above + 2, layout.rows_above + 2 + len(frame))

    for position in range(len(layout.header), layout.width):
        if (beyond := frame.pop(position).dropna().astype(str).str.strip() != "").any():
            raise _too_many_cells(beyond.idxmax(), layout)
    decimal_mark = _decimal_mark(content, layout)
    frame.columns = pd.Index([name.strip() for name in layout.header])
    frame.attrs["decimal_mark"] = decimal_mark
    return frame


def _without_fence(content: bytes) -> bytes:
    """A table pasted from Markdown. The opening fence leaves an empty row, so that row numbers hold."""
    if opening := _OPENING_FENCE.match(content):
        return content[opening.end() :].rstrip().removesuffix(b"```")
    return content


def _is_mixed(cells: pd.Series) -> bool:
    return cells.dtype == object and pd.api.types.infer_dtype(cells) not in ("string", "empty")


def _parse(content: bytes, layout: Layout, quoting: Any, dtype: Any) -> pd.DataFrame:
    body = io.BytesIO(content)
    body.seek(layout.body_start)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body,
                sep=layout.separator,
                skipinitialspace=layout.spaced,
                quoting=quoting,
                decimal="," if _decimal_mark(content, layout) == "," else ".",
                header=None,
                names=range(layout.width),
                skip_blank_lines=False,
                dtype=dtype,
                keep_default_na=False,
                na_values=[""],
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(layout.rows_above + 1 + int(found[1]), layout) from None
        raise InputError(str(error)) from None


def _too_many_cells(row: int, layout: Layout) -> InputError:
    return InputError(
        f"row {row} has more cells than the {len(layout.header)} of the header in row "
        f"{layout.rows_above + 1}. Put quotes round any cell that contains {layout.separator!r}"
    )


def _decimal_mark(content: bytes, layout: Layout) -> str | None:
    """The mark in the file's first unambiguous number, which settles whether 1,234 is more than 2."""
    edge = re.escape(layout.separator).encode()
    marks = b"." if layout.separator == "," else b".,"
    number = rb"(?:^|%b) ?-?[0-9]+([%b])(?:[0-9]{1,2}|[0-9]{4,})(?:%b|\r?$)" % (edge, marks, edge)
    found = re.search(number, content[:100_000], re.MULTILINE)
    return found[1].decode() if found else None


def _quoting(content: bytes, layout: Layout) -> int:
    """Check the quotes, since pandas lets a stray one swallow the rows below it without a word."""
    if b'"' not in content:
        return csv.QUOTE_MINIMAL
    reader = csv.reader(
        lines(content), delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True
    )
    rows_read = 0
    try:
        for _ in reader:
            rows_read += 1
    except csv.Error:
        if layout.separator == "\t":
            return csv.QUOTE_NONE  # Many programs write TSV with no quoting, so quotes are plain text.
        raise InputError(
            f"row {rows_read + 1} has a cell that starts with a quote and does not end with one. "
            "Put quotes round the whole cell, and double those inside it"
        ) from None
    return csv.QUOTE_MINIMAL
