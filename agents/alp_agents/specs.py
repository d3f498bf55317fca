"""The text that names an agent or another object: `[LABEL=]TARGET[(option=value, ...)]`."""

import ast
import importlib
import operator
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alp_gym.support.errors import InputError

SPEC = re.compile(r"(?:(?P<label>[^=(/\\]+)=)?(?P<target>.*?)(?:\((?P<options>[^/]*?=.*|)\))?", re.DOTALL)
REFERENCE = re.compile(r"(?P<module>.+\.py|\w+(?:\.\w+)*):(?P<name>\w+(?:\.\w+)*)")
WORDS = {"none": None, "true": True, "false": False}


@dataclass(frozen=True)
class Spec:
    label: str | None
    target: str
    options: dict[str, Any]

    def __str__(self) -> str:
        """Without the label, and the same however the options were spaced or ordered."""
        options = ", ".join(
            f"{name}={value if isinstance(value, str) and value.isidentifier() else repr(value)}"
            for name, value in sorted(self.options.items())
        )
        return f"{self.target}({options})" if options else self.target


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def parse_prices(text: str) -> list[float]:
    try:
        return [float(price.removeprefix("$")) for price in split_list(text)]
    except ValueError as error:
        raise InputError(
            f"--payments must be prices in dollars, such as 0.02,0.14,0.25, not {text!r}"
        ) from error


def parse_spec(text: str) -> Spec:
    match = SPEC.fullmatch(text.strip())
    if match is None or os.path.exists(text):
        return Spec(None, text, {})
    label = match["label"] and match["label"].strip()
    return Spec(label, match["target"].strip(), _options(match["options"] or "", text))


def _options(text: str, spec: str) -> dict[str, Any]:
    options = {}
    for option in split_list(text):
        name, _, value = (part.strip() for part in option.partition("="))
        if not name.isidentifier() or not value:
            raise InputError(f"cannot read {option!r} in {spec!r}; write each option as name=value")
        try:
            options[name] = ast.literal_eval(value)
        except SyntaxError, ValueError:
            options[name] = WORDS.get(value.lower(), value)
    return options


def is_reference(text: str) -> bool:
    return REFERENCE.fullmatch(text) is not None and not os.path.exists(text)


def load_reference(text: str) -> Any:
    """The object that `module:name` or `path/to/file.py:name` stands for."""
    module, _, name = text.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"cannot load {text}: there is no module {module} in {folder} or installed"
        ) from error
    if text.rpartition(":")[0].endswith(".py") and imported.__file__ != str(folder / f"{module}.py"):
        raise InputError(f"cannot load {text}: the name {module} is taken by {imported}; rename the file")
    try:
        return operator.attrgetter(name)(imported)
    except AttributeError as error:
        raise InputError(f"cannot load {text}: {imported.__file__} has no {name}") from error


def load_object(text: str) -> Any:
    """For `--learner` and `--markets`: a class is built with its options; a name or path is left alone."""
    spec = parse_spec(text)
    if not is_reference(spec.target):
        return text
    found = load_reference(spec.target)
    try:
        return found(**spec.options) if isinstance(found, type) or spec.options else found
    except TypeError as error:
        raise InputError(f"cannot build {text}: {error}") from error
