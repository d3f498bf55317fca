"""An environment's keywords as JSON and back, for Gymnasium's `EnvSpec` and so for Minari."""

import functools
import inspect
import os
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

TAG = "alp_gym"
SMALL_TABLES = ("market", "sources")


def as_json(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """What has no faithful form in JSON stays as it is: data in memory, a lambda, a fitted classifier."""
    return {name: _keyword(name, value) for name, value in keywords.items()}


def reads_json[Init: Callable[..., None]](init: Init) -> Init:
    """Lets an environment be made from what `as_json` gave."""

    @functools.wraps(init)
    def decoding(self: Any, **keywords: Any) -> None:
        init(self, **{name: _decoded(value) for name, value in keywords.items()})

    return cast(Init, decoding)


def _keyword(name: str, value: Any) -> Any:
    if name in SMALL_TABLES and hasattr(value, "columns"):
        return {TAG: "table", "columns": _plain(value.to_dict("list"))}
    if hasattr(value, "get_params") and not isinstance(value, type):
        import joblib

        encoded = _exact(value)
        return encoded if joblib.hash(_decoded(encoded)) == joblib.hash(value) else value
    return value if name == "dataset" and not isinstance(value, os.PathLike) else _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {key: _plain(item) for key, item in value.items()}
        return {TAG: "dict", "items": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | set | range):
        items = [_plain(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return _reference(value)


def _exact(value: Any) -> Any:
    """For a scikit-learn estimator and its parameters, where a tuple is no list."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        parameters = {name: _exact(item) for name, item in value.get_params(deep=False).items()}
        return {TAG: "estimator", "class": _reference(type(value)), "parameters": parameters}
    if isinstance(value, tuple):
        return {TAG: "tuple", "items": [_exact(item) for item in value]}
    return [_exact(item) for item in value] if isinstance(value, list) else _plain(value)


def _reference(value: Any) -> Any:
    """A function or class by its name, if another process could import it."""
    if not (inspect.isfunction(value) or inspect.isclass(value)) or value.__module__ == "__main__":
        return value
    name = f"{value.__module__}:{value.__qualname__}"
    try:
        return {TAG: "import", "name": name} if pkgutil.resolve_name(name) is value else value
    except ValueError, ImportError, AttributeError:
        return value


def _decoded(value: Any) -> Any:
    if type(value) is list:
        return [_decoded(item) for item in value]
    if type(value) is not dict:
        return value
    fields = {name: _decoded(item) for name, item in value.items()}
    match fields.get(TAG):
        case "import":
            return pkgutil.resolve_name(fields["name"])
        case "estimator":
            return fields["class"](**fields["parameters"])
        case "tuple":
            return tuple(fields["items"])
        case "dict":
            return dict(fields["items"])
        case "table":
            import pandas as pd

            return pd.DataFrame(fields["columns"])
    return fields
