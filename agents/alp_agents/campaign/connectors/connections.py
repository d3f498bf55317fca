"""The further columns of a source that say how to reach it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from alp_gym.support.checks import number_between
from alp_gym.support.errors import InputError
from alp_gym.tables import parse_numbers

# Each with its default, its least and its most.
_MODEL_NUMBERS = {
    "input_price": (0, 0, 1e6),
    "output_price": (0, 0, 1e6),
    "max_tokens": (50, 1, 1e6),
    "concurrency": (8, 1, 256),
    "requests_per_minute": (1e9, 0.1, 1e9),
    "timeout": (60, 0.01, 3600),
}
_OF_MODELS = ("model", "base_url", "instructions", *_MODEL_NUMBERS)
_OF_LABEL_STUDIO = ("label_studio", "project")
COLUMNS = (*_OF_MODELS, *_OF_LABEL_STUDIO, "api_key_env")


def read_connection(stated: Mapping[str, Any], instructions: str | None) -> dict[str, Any]:
    """Empty for a source that a person or a function serves. A `model` alone is only a note."""
    is_model = not stated.keys().isdisjoint(set(_OF_MODELS) - {"model", "instructions"})
    is_project = "label_studio" in stated
    if is_model and is_project:
        raise InputError("a source is either a language model or a Label Studio project")
    if "price" not in stated and not (is_model and {"input_price", "output_price"} <= stated.keys()):
        needed = (
            "input_price and output_price, in dollars per million tokens, or a price"
            if is_model
            else "a price"
        )
        raise InputError(f"it needs {needed}. That may be 0")
    if not is_model and not is_project:
        return {}
    variable = str(stated.get("api_key_env", "")).strip()
    if not re.fullmatch("([A-Z_][A-Z0-9_]*)?", variable):
        raise InputError(
            "api_key_env is the name of an environment variable, in capitals, and never the key itself"
        )
    if is_project:
        _require(stated, "project", "api_key_env")
        project = int(_number(stated["project"], "project", 1, 1e12))
        return {"label_studio": _address(stated, "label_studio"), "project": project, "api_key_env": variable}
    stated = ({"instructions": instructions} if instructions else {}) | dict(stated)
    _require(stated, "model", "base_url", "instructions")
    numbers = {
        name: _number(stated.get(name, usual), name, *limits)
        for name, (usual, *limits) in _MODEL_NUMBERS.items()
    }
    if "input_price" not in stated and "output_price" not in stated:
        numbers["call_price"] = _number(stated["price"], "price", 0, 1e9)
    texts = {name: str(stated[name]).strip() for name in ("model", "instructions")}
    return texts | numbers | {"base_url": _address(stated, "base_url"), "api_key_env": variable}


def _require(stated: Mapping[str, Any], *names: str) -> None:
    if missing := [name for name in names if name not in stated]:
        raise InputError(f"it needs {' and '.join(missing)}")


def _number(cell: Any, name: str, least: float, most: float) -> float:
    value = parse_numbers(pd.Series([cell], name=name)).item() if isinstance(cell, str) else cell
    return number_between(value, name, least, most)


def _address(stated: Mapping[str, Any], name: str) -> str:
    address = str(stated[name]).strip().rstrip("/")
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.netloc or "@" in parts.netloc or parts.query:
        raise InputError(f"{name} must start with http:// or https://, and hold no password and no ?")
    return address
