"""CSV and TSV, from bytes to a frame whose index holds spreadsheet row numbers."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import pandas as pd

from alp_gym.support.errors import InputError
from alp_gym.tables.formats.layout import Layout, find_layout, lines
from alp_gym.tables.limits import MAX_ROWS, check_limit, check_shape
from alp_gym.tables.numbers import EITHER_MARK

_LONGEST_CELL = 2**31 - 1
_OPENING_FENCE = re.compile("(?:\ufeff)?```[a-z]*(?=[\r\n])".encode())


def read_delimited(
    content: bytes, stays_text: Callable[[str], bool], wanted: Collection[str]
) -> pd.DataFrame:
    csv.field_size_limit(_LONGEST_CELL)
    content = _without_fence(content)
    layout = find_layout(content, wanted)
    if layout is None:
        raise InputError("the file is empty")
    line_count = content.count(b"\n") or content.count(b"\r")
    check_limit(line_count - layout.rows_above - 1, MAX_ROWS, "lines")
    check_shape(1 if b'"' in content else line_count, layout.width)

    decimal_mark = _decimal_mark(content, layout)
    parse = partial(_parse, content, layout, _quoting(content, layout), decimal_mark)
    text = [position for position, name in enumerate(layout.header) if stays_text(name)]
    frame = parse(text)
    if doubtful := [position for position, cells in frame.items() if _is_doubtful(cells, decimal_mark)]:
        frame = parse(text + doubtful)
    frame.index = pd.RangeIndex(layout.rows_above + 2, layout.rows_above + 2 + len(frame))

    for position in range(len(layout.header), layout.width):
        if (beyond := frame.pop(position).dropna().astype(str).str.strip() != "").any():
            raise _too_many_cells(beyond.idxmax(), layout)
    frame.columns = pd.Index([name.strip() for name in layout.header])
    frame.attrs["decimal_mark"] = decimal_mark
    return frame


def _without_fence(content: bytes) -> bytes:
    """A table pasted from Markdown. The opening fence leaves an empty row, so that row numbers hold."""
    if opening := _OPENING_FENCE.match(content):
        return content[opening.end() :].rstrip().removesuffix(b"```")
    return content


def _is_doubtful(cells: pd.Series, decimal_mark: str | None) -> bool:
    """Whether pandas guessed another type in each chunk, or may have read thousands as decimals."""
    if cells.dtype == float:
        return decimal_mark == EITHER_MARK
    return cells.dtype == object and pd.api.types.infer_dtype(cells) not in ("string", "empty")


def _parse(
    content: bytes, layout: Layout, quoting: Any, decimal_mark: str | None, text: list[int]
) -> pd.DataFrame:
    body = io.BytesIO(content)
    body.seek(layout.body_start)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body,
                sep=layout.separator,
                skipinitialspace=layout.spaced,
                quoting=quoting,
                decimal="," if decimal_mark == "," else ".",
                header=None,
                names=range(layout.width),
                skip_blank_lines=False,
                dtype=dict.fromkeys(text, str),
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
    """The mark in the file's unambiguous numbers, which settles whether 1,234 and 1.234 are more than 2."""
    edge, top = re.escape(layout.separator), content[:100_000].decode(errors="ignore")

    def is_shown(mark: str) -> bool:
        digits = rf"(?:[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[1-9][0-9]{{3,}})[{mark}][0-9]{{3}})"
        quote = '"' if mark == layout.separator else '"?'
        return bool(
            re.search(rf"(?:^|{edge}|\r) ?{quote}-?{digits}{quote}(?:{edge}|\r|$)", top, re.MULTILINE)
        )

    has_point, has_comma = is_shown("."), is_shown(",")
    if layout.separator == "," and not has_comma:  # Commas between cells go with points in numbers.
        return "." if has_point else None
    if layout.separator == "," or has_point == has_comma:
        return EITHER_MARK
    return "." if has_point else ","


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
