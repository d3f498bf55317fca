"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from alp_gym.support.errors import InputError
from alp_gym.tables.formats.layout import HEADER_WITHIN, SAMPLE_ROWS, header_position
from alp_gym.tables.limits import check_shape
from alp_gym.tables.names import name_key
from alp_gym.tables.numbers import EITHER_MARK, POINT_AND_THREE_DIGITS


def read_workbook(path: Path, wanted: Collection[str]) -> pd.DataFrame:
    """The first visible sheet that has the wanted columns, or else the largest."""
    with CalamineWorkbook.from_path(path) as book:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    keys = set(map(name_key, wanted))
    sheet = next(
        (
            sheet
            for sheet in sheets
            if keys and keys <= {name_key(c) for row in _rows(sheet, HEADER_WITHIN) for c in row}
        ),
        max(sheets, key=lambda sheet: sheet.height * sheet.width, default=None),
    )
    if sheet is None or sheet.start is None:
        raise InputError("no visible sheet holds anything")
    check_shape(sheet.height - 1, sheet.width)

    rows = _rows(sheet)
    top = [["" if cell is np.nan else str(cell) for cell in row] for row in rows[:SAMPLE_ROWS]]
    above = header_position(top, wanted)
    numbers = pd.RangeIndex(above + 2, len(rows) + 1) + sheet.start[0]
    frame = pd.DataFrame(rows[above + 1 :], numbers, [name.strip() for name in top[above]], dtype=object)
    frame.attrs["decimal_mark"] = _decimal_mark([cell for row in rows[:SAMPLE_ROWS] for cell in row])
    return frame


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    return [list(map(_cell, row)) for row in sheet.to_python(nrows=most, preserve_errors=True)]


def _cell(cell: Any) -> Any:
    if isinstance(cell, float):  # A workbook has only one type of number.
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if isinstance(cell, CellError):
        return cell.value
    return np.nan if cell == "" else cell


def _decimal_mark(cells: list[Any]) -> str | None:
    """Numbers that were saved as text keep the marks that they were typed with."""
    if any(isinstance(cell, str) and re.fullmatch(POINT_AND_THREE_DIGITS, cell) for cell in cells):
        return EITHER_MARK
    return "." if any(isinstance(cell, float) and cell is not np.nan for cell in cells) else None
