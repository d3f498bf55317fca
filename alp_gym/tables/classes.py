"""The classes in a column of true labels, and reading other cells as those classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.items import MAX_CLASSES, Labels
from alp_gym.support.errors import InputError
from alp_gym.tables.names import cell_error, listing, normalise_answer

_NO_CLASS = ("", "?", "na", "n/a", "#n/a", "nan", "null")
# A column of true and false has the classes 1 and 0 as well, and the other way round.
_SYNONYMS = {"true": "1", "false": "0", "1": "true", "0": "false"}


@dataclass(frozen=True)
class Classes:
    """`labels` maps each class that a cell may name, in `normalise_answer`'s spelling, to one of `names`."""

    names: tuple[str, ...]
    labels: Mapping[str, int]

    @classmethod
    def named(cls, names: Iterable[Any]) -> Classes:
        names = tuple(map(str, names))
        return cls(names, {normalise_answer(name): label for label, name in enumerate(names)})

    @classmethod
    def of_target(cls, cells: pd.Series, positives: Sequence[Any] = ()) -> Classes:
        """Sorted, each under its first spelling. With `positives` there are two: the rest, and those."""
        if not len(cells):
            raise InputError("the table has no rows")
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        typed = distinct.tolist()
        keys = [normalise_answer(cell) for cell in typed]
        if (missing := pd.Index(keys).isin(set(_NO_CLASS) - set(map(normalise_answer, positives)))).any():
            raise cell_error(cells, missing[codes], "is no class. Every row needs its true label")
        spellings = {
            key: key if isinstance(cell, float) else str(cell).strip()
            for key, cell in zip(reversed(keys), reversed(typed), strict=True)
        }
        names = [spellings[key] for key in _in_order(spellings)]
        if len(names) == 1:
            raise InputError(f"the target {cells.name!r} has only one class, {names[0]!r}; a task needs two")
        if len(names) > MAX_CLASSES and not positives:
            raise InputError(
                f"the target {cells.name!r} has {len(names):,} classes, and the limit is {MAX_CLASSES}: "
                f"{listing(names, 20)}. Merge some, or name those to tell from the rest as `positive`"
            )
        return cls.named(names).against_the_rest(positives)

    def against_the_rest(self, positives: Sequence[Any]) -> Classes:
        if not positives:
            return self
        chosen = [self.label_of(positive) for positive in positives]
        if -1 in chosen:
            unknown = positives[chosen.index(-1)]
            raise InputError(
                f"positive={unknown!r} is none of the target's classes: {listing(self.names, 20)}"
            )
        rest = [name for label, name in enumerate(self.names) if label not in chosen]
        if not rest:
            raise InputError("positive names every class of the target; leave one out")
        positive = " or ".join(self.names[label] for label in sorted(set(chosen)))
        names = (rest[0] if len(rest) == 1 else f"not {positive}", positive)
        return Classes(names, {key: int(label in chosen) for key, label in self.labels.items()})

    def label_of(self, answer: Any) -> int:
        """-1 for an answer that names no class."""
        key = normalise_answer(answer)
        return self.labels.get(key, self.labels.get(_SYNONYMS.get(key, key), -1))

    def read(self, cells: pd.Series) -> Labels:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        labels = np.array([self.label_of(cell) for cell in distinct.tolist()], dtype=np.int8)[codes]
        if (labels < 0).any():
            raise cell_error(cells, labels < 0, f"is none of the classes {listing(self.labels, 20)}")
        labels.flags.writeable = False
        return labels.view(np.uint8)


def _in_order(keys: Iterable[str]) -> list[str]:
    try:
        return sorted(sorted(keys), key=float)
    except ValueError:
        return sorted(keys)
