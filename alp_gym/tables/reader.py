"""Reading a table's file, in any supported format."""

import lzma
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from alp_gym.support.errors import InputError
from alp_gym.tables.formats.content import DECOMPRESSORS, read_content
from alp_gym.tables.formats.delimited import read_delimited
from alp_gym.tables.formats.nested import read_nested
from alp_gym.tables.formats.workbooks import read_workbook
from alp_gym.tables.limits import MAX_BYTES, check_limit, check_shape
from alp_gym.tables.names import listing, name_key
from alp_gym.tables.numbers import is_number, parse_numbers, tidy_cells

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson", ".manifest")
_OTHER_FORMATS = (".pkl", ".pickle", ".npy", ".npz", ".feather", ".arrow", ".tar")
_DAMAGED = (
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
    CalamineError,
)


def read_table(
    path: str | os.PathLike[str],
    *,
    as_text: bool = False,
    columns_wanted: Iterable[Any] = (),
    text_columns: Iterable[Any] = (),
) -> pd.DataFrame:
    """The table in a CSV, TSV, JSON, Parquet or Excel file, without its title and its empty rows.

    The index holds each row's number as a spreadsheet shows it. With `as_text`, every cell is the string
    as typed, and "" if empty. Otherwise columns of plain numbers are numeric, except for `text_columns`,
    and `parse_numbers` reads the rest. `columns_wanted` helps to find the header, a workbook's sheet, and
    the lists in JSON whose entries are rows.
    """
    path = Path(path).expanduser()
    wanted, text_keys = [str(name) for name in columns_wanted], set(map(name_key, text_columns))

    def stays_text(name: Any) -> bool:
        return as_text or name_key(name) in text_keys

    suffix = path.suffix.lower()
    inner_suffix = Path(path.stem).suffix.lower() if suffix in DECOMPRESSORS else suffix
    try:
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        if inner_suffix in _OTHER_FORMATS:
            raise InputError(
                f"{inner_suffix} files are not read. Save the table as CSV, JSON, Parquet or Excel"
            )
        if suffix in _PARQUET:
            frame = _typed(_read_parquet(path, exact=as_text or bool(text_keys)), stays_text)
        elif suffix in _WORKBOOKS:
            frame = _typed(read_workbook(path, wanted), stays_text)
        elif inner_suffix in _JSON:
            frame = _typed(read_nested(read_content(path), wanted), stays_text)
        else:
            frame = read_delimited(read_content(path), stays_text, wanted)
        frame = _without_padding(frame)
        _refuse_totals(frame)
    except (InputError, OSError, *_DAMAGED) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return frame.fillna("") if as_text else frame


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index counts as a column."""
    names = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(names) if names else frame


def _read_parquet(path: Path, exact: bool) -> pd.DataFrame:
    """With `exact`, whole numbers beside a gap do not become floats."""
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = with_named_index(file.read().to_pandas(integer_object_nulls=exact))
    frame.index = pd.RangeIndex(2, 2 + len(frame))
    return frame


def _typed(frame: pd.DataFrame, stays_text: Callable[[Any], bool]) -> pd.DataFrame:
    for position, (name, cells) in enumerate(frame.items()):
        if stays_text(name):
            frame.isetitem(position, cells_as_text(cells))
        elif cells.dtype == object:
            frame.isetitem(position, cells.where(cells.notna(), np.nan).infer_objects())
    return frame


def cells_as_text(cells: pd.Series) -> pd.Series:
    if cells.dtype == object:  # NumPy would abbreviate a long embedding with "...".
        spelt = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        cells = pd.Series(spelt, index=cells.index, dtype=object)
    return cells.astype(str).mask(cells.isna())


def _is_blank(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, pd.StringDtype) or pd.api.types.infer_dtype(cells) == "string":
        return (cells.isna() | (cells.str.strip() == "")).to_numpy(bool)
    return cells.isna().to_numpy(bool)


def _without_padding(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, and columns with neither a name nor a value."""
    empty_rows = np.ones(len(frame), dtype=bool)
    kept = {}
    for position, (name, cells) in enumerate(frame.items()):
        if name != "" or not _is_blank(cells).all():
            kept[position] = f"Unnamed: {position}" if name == "" else name
            if empty_rows.any():
                empty_rows[empty_rows] = _is_blank(cells[empty_rows])
    if repeated := [name for name, count in Counter(kept.values()).items() if count > 1]:
        raise InputError(f"more than one column is called {listing(repeated)}. Give each its own name")
    frame = frame.iloc[:, list(kept)].set_axis(list(kept.values()), axis=1)
    return frame[~empty_rows] if empty_rows.any() else frame


def _refuse_totals(frame: pd.DataFrame) -> None:
    if len(frame) < 3 or not any(
        name_key(cell).rstrip(":") in ("total", "totals", "grandtotal", "sum") for cell in frame.iloc[-1]
    ):
        return
    for _, cells in frame.items():
        text = tidy_cells(cells)
        if text.iloc[-1] and is_number(text[text != ""]).all():
            numbers = parse_numbers(cells, allow_missing=True)
            if numbers.iloc[-1] and np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], rtol=1e-3):
                raise InputError(f"row {frame.index[-1]} holds the totals of the rows above it. Delete it")
