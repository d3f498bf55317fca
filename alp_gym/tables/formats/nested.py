"""JSON and JSON Lines, with nested objects flattened into columns such as `data.text`."""

import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.support.errors import InputError
from alp_gym.tables.limits import check_shape
from alp_gym.tables.names import name_key

# JSON has no line break inside a string, so this matches only between two documents.
_END_OF_LINE = re.compile(r"}(?=[ \t]*[\r\n]\s*{)")


def read_nested(content: bytes, wanted: Collection[str]) -> pd.DataFrame:
    """A row per object, numbered from 1. A list of objects with a wanted column gives a row for each."""
    keys = list(map(name_key, wanted))
    try:
        frame = _flattened(_frame(_records(_documents(content.decode("utf-8-sig")), keys)), keys)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno - 1}, character {error.colno} is not JSON: {error.msg}"
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    frame.index = pd.RangeIndex(1, 1 + len(frame))
    return frame


def _documents(text: str) -> list[Any]:
    """The one value in JSON, or all those in JSON Lines, whatever the file's ending."""
    # Read as one list, the lines share their keys. The bracket's own line keeps errors' columns right.
    documents: list[Any] = json.loads(f"[\n{_END_OF_LINE.sub('},', text)}]")
    if not documents:
        raise InputError("the file is empty")
    return documents


def _records(documents: list[Any], wanted: list[str]) -> list[Any]:
    if len(documents) > 1:
        return documents
    if not isinstance(whole := documents[0], dict):
        return whole if isinstance(whole, list) else documents
    parts = list(whole.values())
    is_row = any(key.partition(".")[0] in map(name_key, whole) for key in wanted)
    # An API's reply: the rows under one key, beside details such as their count.
    if len(lists := list(filter(_holds_objects, parts))) == 1 and not is_row:
        return lists[0]
    # A column under each key, as pandas writes by default.
    if {*map(type, parts)} in ({dict}, {list}) and len(
        {tuple(p) if isinstance(p, dict) else len(p) for p in parts}
    ) == 1:
        return pd.DataFrame(whole, dtype=object).to_dict("records")
    return documents


def _holds_objects(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(entry, dict) for entry in cell)


def _frame(records: list[Any]) -> pd.DataFrame:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f"row {number} must be an object with named fields, not {json.dumps(record):.60}"
            )
    check_shape(len(records), len(set().union(*records)))
    return pd.DataFrame(records, index=range(len(records)), dtype=object)


def _flattened(frame: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    position = 0
    while position < frame.shape[1]:
        name, cells = frame.columns[position], frame.iloc[:, position]
        if {dict, list}.isdisjoint(map(type, cells.to_numpy())):
            position += 1
        elif any(key.startswith(f"{name_key(name)}.") for key in wanted) and any(map(_holds_objects, cells)):
            entries = [cell if _holds_objects(cell) else [cell] for cell in cells]
            frame = frame.iloc[np.repeat(np.arange(len(frame)), list(map(len, entries)))].reset_index(
                drop=True
            )
            frame.isetitem(position, pd.Series([entry for cell in entries for entry in cell], dtype=object))
        else:
            simple = [_simplified(cell) for cell in cells]
            inner = _frame([cell if isinstance(cell, dict) else {} for cell in simple]).add_prefix(f"{name}.")
            plain = pd.Series(
                [None if isinstance(cell, dict) else cell for cell in simple], name=name, dtype=object
            )
            kept = [plain] if plain.notna().any() or inner.columns.empty else []
            frame = pd.concat([frame.iloc[:, :position], *kept, inner, frame.iloc[:, position + 1 :]], axis=1)
            position += len(kept)
        check_shape(*frame.shape)
    return frame


def _simplified(cell: Any) -> Any:
    """A list of one stands for its entry, and one of objects for an object of lists. Embeddings stay."""
    if not isinstance(cell, list):
        return cell
    if len(cell) < 2:
        return _simplified(cell[0]) if cell else None
    if {int, float}.issuperset(map(type, cell)):
        return cell
    entries = [entry for part in cell for entry in (part if isinstance(part, list) else [part])]
    if _holds_objects(entries):
        keys = dict.fromkeys(key for entry in entries for key in entry)
        return {key: [entry[key] for entry in entries if key in entry] for key in keys}
    return json.dumps(cell, ensure_ascii=False)
