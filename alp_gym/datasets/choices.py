"""What a user says about the columns of a labeled table."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from alp_gym.items import check_kinds
from alp_gym.support.errors import InputError


@dataclass(frozen=True)
class Choices:
    """The keywords of `load_task`, in a form that can key a cache."""

    target: Any = None
    positive: Any = ()
    exclude: Any = ()
    id_column: Any = None
    kinds: Any = ()
    embed: Any = False

    def __post_init__(self) -> None:
        for name in ("positive", "exclude"):
            object.__setattr__(self, name, _as_tuple(getattr(self, name)))
        object.__setattr__(self, "embed", self.embed or False)
        object.__setattr__(self, "kinds", tuple(check_kinds(self.kinds).items()))

    @property
    def named_columns(self) -> list[Any]:
        return [name for name in (self.target, self.id_column, *self.exclude) if name is not None]

    def allow_only(self, allowed: Iterable[str], dataset: str) -> None:
        for field in fields(self):
            if field.name not in allowed and getattr(self, field.name) != field.default:
                raise InputError(f"`{field.name}` is for your own table; {dataset} takes none")


def _as_tuple(values: Any) -> tuple[Any, ...]:
    if values is None:
        return ()
    return tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
