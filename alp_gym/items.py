"""Items (features without labels) and tasks (items with their true labels)."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from alp_gym.support.checks import one_of
from alp_gym.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Rows = NDArray[np.int64]
Labels = NDArray[np.uint8]
Floats = NDArray[np.float64]
Kind = Literal["number", "category", "date", "text", "vector"]

KINDS = (*get_args(Kind), "id")
"""What a user may say that a column holds. An id is left out."""
MAX_CLASSES = 100
LARGEST = np.float32(1e38)
"""Stands for infinity in `Items.values`, so that sums of two values stay finite."""
_NUMBER_TYPES = ("bool", "int8", "int16", "int32", "int64", "uint", "float")


def check_kinds(kinds: Any) -> dict[Any, Any]:
    """Each named column's kind, from a mapping, its pairs, or a command's `COLUMN=KIND` options."""
    checked = {}
    for entry in (
        kinds.items() if isinstance(kinds, Mapping) else [kinds] if isinstance(kinds, str) else kinds or ()
    ):
        pair = entry.rsplit("=", 1) if isinstance(entry, str) else entry
        if len(pair) != 2:
            raise InputError(
                f"state a kind as COLUMN=KIND or as kinds={{'column': 'kind'}}, not as {entry!r}"
            )
        checked[pair[0]] = one_of(str(pair[1]).strip().lower(), "kind of column", KINDS)
    return checked


@dataclass(frozen=True)
class Column:
    """One column of the user's table, and where it lies in `Items.values`."""

    name: Any
    kind: Kind
    start: int
    width: int = 1
    """0 for text, which has no numbers; the length of each vector for embeddings."""
    categories: tuple[Any, ...] = ()
    """What each code stands for."""
    embeds: Any = None
    """For vectors that the table did not hold: the name of the text column that they were made from."""
    model: str = ""
    """The model that made those vectors, with its version."""
    dtype: str = field(default="", compare=False)
    """The column's type in pandas, by which a user's pipeline may pick it."""
    order: tuple[int, ...] = field(default=(), compare=False)
    """For an ordered categorical: the codes, from the lowest category to the highest."""


@dataclass(frozen=True, eq=False)
class Items:
    """The features of some items. Holds no label."""

    values: Any
    """Items × columns, float32: numbers or category codes (0 upward), NaN where missing.

    A NumPy array, or a SciPy CSR matrix where the data are wide and mostly zero.
    """
    categorical: NDArray[np.bool_]
    columns: tuple[Column, ...] = ()
    """Empty where the items came from a bare matrix."""
    originals: dict[Any, NDArray[Any]] = field(default_factory=dict)
    """The text and date columns by name, since `values` cannot give them back."""

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def has_text(self) -> bool:
        return any(column.kind == "text" for column in self.columns)

    def take(self, rows: Rows) -> Items:
        """A copy of these rows, from which no other row is reachable."""
        values = self.values[rows] if self.is_sparse else self.values.take(rows, axis=0)
        originals = {name: cells.take(rows) for name, cells in self.originals.items()}
        return replace(self, values=values, originals=originals)

    def dense(self, rows: Rows | slice = slice(None)) -> NDArray[np.float32]:
        """These rows as one C-ordered array with a column per entry of `categorical`."""
        return np.ascontiguousarray(self.values[rows].toarray() if self.is_sparse else self.values[rows])

    def texts(self) -> list[str]:
        """Each item's free text, with a line break between columns."""
        columns = [self.originals[column.name] for column in self.columns if column.kind == "text"]
        return ["\n".join(cells) for cells in zip(*columns, strict=True)]

    def frame(self) -> pd.DataFrame:
        """The items under the table's own column names, with categories, text and dates spelt out."""
        import pandas as pd

        values = self.dense().astype(np.float64)
        if not self.columns:
            return pd.DataFrame(values)
        return pd.DataFrame({column.name: self._typed_cells(column, values) for column in self.columns})

    def _typed_cells(self, column: Column, values: Floats) -> Any:
        import pandas as pd

        cells = self._cells(column, values)
        if column.kind == "category" and column.dtype == "category":
            categories = [column.categories[code] for code in column.order] or column.categories
            return pd.Categorical(cells, categories, ordered=bool(column.order))
        if column.kind in ("category", "text") and column.dtype in ("object", "string"):
            return pd.Series(cells, dtype=column.dtype)
        if column.kind in ("category", "number") and column.dtype.lower().startswith(_NUMBER_TYPES):
            return pd.Series(cells).astype(column.dtype)
        return cells

    def _cells(self, column: Column, values: Floats) -> Any:
        if column.name in self.originals:
            return self.originals[column.name]
        if column.kind == "vector":
            return list(values[:, column.start : column.start + column.width])
        if column.kind == "category":
            codes = np.nan_to_num(values[:, column.start], nan=-1).astype(np.int64)
            return np.array([*column.categories, np.nan], dtype=object)[codes]
        return values[:, column.start]

    def digest(self) -> str:
        """A hash of what the built-in learners see, the same in every process."""
        values = self.values
        arrays = (
            [values.indptr.astype(np.int64), values.indices.astype(np.int64), values.data]
            if self.is_sparse
            else [values]
        )
        digest = hashlib.sha256(json.dumps([values.shape, self.texts()]).encode())
        for array in (*arrays, self.categorical):
            # NaN has many bit patterns, and which one arithmetic gives depends on the processor.
            digest.update(np.where(array == array, array, np.float32("nan")).tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Task:
    """Items and their true labels, which index `classes`. Of two classes, the second is the positive one."""

    items: Items
    labels: Labels
    classes: tuple[str, ...] = ("0", "1")

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def digest(self) -> str:
        """A hash of the items and their labels, whatever file or format they came from."""
        return hashlib.sha256(self.items.digest().encode() + self.labels.tobytes()).hexdigest()
