"""The one reader of users' tables, and what turns their cells into numbers, classes and items."""

from alp_gym.tables.features import items_from_frame
from alp_gym.tables.names import find_column, normalise_answer, normalise_answers
from alp_gym.tables.numbers import parse_numbers
from alp_gym.tables.reader import read_table

__all__ = [
    "find_column",
    "items_from_frame",
    "normalise_answer",
    "normalise_answers",
    "parse_numbers",
    "read_table",
]
