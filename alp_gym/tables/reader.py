"""Reading a table's file, in any supported format."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from alp_gym.support.errors import InputError
from alp_gym.tables.delimited import read_delimited
from alp_gym.tables.limits import MAX_BYTES, check_limit, check_shape
from alp_gym.tables.names import listing, loose_key, name_key
from alp_gym.tables.numbers import is_number, parse_numbers, tidy_cells

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_FORMATS = (".json", ".jsonl", ".pkl", ".pickle", ".npy", ".npz", ".feather", ".arrow", ".tar")
_DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, CalamineError)


def read_table(
    path: str | os.PathLike[str],
    *,
    as_text: bool = False,
    columns_wanted: Iterable[Any] = (),
    text_columns: Iterable[Any] = (),
) -> pd.DataFrame:
    """The table in a CSV, TSV, Parquet or Excel file, without its title and its empty rows.

    The index holds each row's number as a spreadsheet shows it. With `as_text`, every cell is the string
    as typed, and "" if empty. Otherwise columns of plain numbers are numeric, and `parse_numbers` reads
    the rest, except that `text_columns` stay as typed. `columns_wanted` helps to find the header and, in a
    workbook, the sheet.
    """
    path = Path(path).expanduser()
    wanted = [str(name) for name in columns_wanted]
    typed = set(map(loose_key, text_columns))
    suffix = path.suffix.lower()
    try:
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        if suffix in _OTHER_FORMATS:
            raise InputError(f"{suffix} files are not read. Save the table as CSV, TSV, Parquet or Excel")
        if suffix in _PARQUET:
            frame = _read_parquet(path, as_text)
        elif suffix in _WORKBOOKS:
            frame = _read_workbook(path, as_text or typed, wanted)
        else:
            frame = read_delimited(_read_bytes(path), as_text or typed, wanted)
        frame = _without_padding(frame)
        _refuse_totals(frame)
    except UnicodeDecodeError:
        raise InputError(f'{path}: the file is not UTF-8 text. Save it as "CSV UTF-8"') from None
    except (InputError, OSError, *_DAMAGED) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return frame.fillna("") if as_text else frame


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"the archive must hold one table, and it holds {listing(names) or 'nothing'}")
        return archive.open(names[0])


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() not in _DECOMPRESSORS:
        return path.read_bytes()
    chunks, size = [], 0
    with _DECOMPRESSORS[path.suffix.lower()](path) as file:
        while chunk := file.read(2**24):
            chunks.append(chunk)
            size += len(chunk)
            check_limit(size, MAX_BYTES, "bytes once decompressed")
    return b"".join(chunks)


def _read_parquet(path: Path, as_text: bool) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(integer_object_nulls=as_text)
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    frame.index = pd.RangeIndex(2, 2 + len(frame))
    return frame.apply(cells_as_text) if as_text and len(frame) else frame


def cells_as_text(cells: pd.Series) -> pd.Series:
    if cells.dtype == object:  # NumPy would abbreviate a long embedding with "...".
        spelt = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        cells = pd.Series(spelt, index=cells.index, dtype=object)
    return cells.astype(str).mask(cells.isna())


def _read_workbook(path: Path, as_text: bool | set[str], wanted: Collection[str]) -> pd.DataFrame:
    """The first sheet that has the wanted columns, or else the largest."""
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    keys = set(map(name_key, wanted))
    matching = (
        cells
        for cells in sheets.values()
        if keys and keys <= set(map(name_key, cells.head(30).to_numpy().flat))
    )
    sheet = next(matching, max(sheets.values(), key=lambda cells: cells.size))
    # As CSV, the sheet's title, header and types are found in the same way as any other file's.
    return read_delimited(sheet.to_csv(header=False, index=False).encode(), as_text, wanted, separators=",")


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
