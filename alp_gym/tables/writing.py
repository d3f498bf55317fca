"""Writing CSV files that hold users' text."""

import os
from pathlib import Path

import pandas as pd

from alp_gym.support.atomic import replacing
from alp_gym.support.errors import InputError

# Spreadsheets in East Asian locales also take the full-width signs.
_FORMULA_START = r"[\t\r\n]|\s*[=+\-@＝＋－＠]"
_SIGNED_NUMBER = r"[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str], *, for_people: bool) -> None:
    """Write `frame` without its index. The file at `path` is replaced whole or not at all.

    With `for_people`, a cell or heading that a spreadsheet would run as a formula gets a leading
    apostrophe, and the file starts with the byte order mark by which Excel knows UTF-8.
    Without it, every cell is written as it is.
    """
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
    if for_people:
        headings = _defuse(pd.Series(frame.columns.to_flat_index()))
        frame = pd.concat([_defuse(cells) for _, cells in frame.items()], axis=1).set_axis(headings, axis=1)
    with replacing(path.resolve()) as file:
        # The csv module quotes a carriage return in a cell only when lines end in one.
        frame.to_csv(
            file, index=False, lineterminator="\r\n", encoding="utf-8-sig" if for_people else "utf-8"
        )


def _defuse(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.astype("string")
    is_formula = text.str.match(f"(?:{_FORMULA_START})") & ~text.str.fullmatch(_SIGNED_NUMBER)
    return text.mask(is_formula.fillna(False), "'" + text)
