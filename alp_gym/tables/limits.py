"""The largest inputs that are accepted."""

from alp_gym.support.errors import InputError

MAX_BYTES = 4_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_SPARSE_COLUMNS = 2**24
MAX_CELLS = 1_000_000_000
MAX_CATEGORIES = 1_000_000


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"too many {what}: {count:,}, and the limit is {limit:,}")


def check_shape(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
