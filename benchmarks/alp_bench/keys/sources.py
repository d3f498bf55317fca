"""Digests of source code that ignore comments, docstrings and layout, on any version of Python."""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.util
import json
import site
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

OUR_PACKAGES = ("alp_gym", "alp_agents", "alp_bench")
# The behaviour version answers for these, so making them faster leaves stored episodes valid.
ENVIRONMENT = ("alp_gym.env", "alp_gym.world", "alp_gym.datasets", "alp_gym.tables")
LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    """Of the content of a file, or of every file in a folder."""
    if path.is_dir():
        return digest({child.name: file_digest(child) for child in path.iterdir()})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_digest(module: str) -> str:
    """Of a module and of all that it imports, directly or not, from its own package or from no library."""
    return digest({name: _parse(path.read_bytes())[0] for name, path in local_imports(module).items()})


def local_imports(module: str) -> dict[str, Path]:
    followed = (*OUR_PACKAGES, _package(module))
    found: dict[str, Path] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in found or name.startswith(ENVIRONMENT) or not (_package(name) in followed or is_own(name)):
            continue
        if path := _source_file(name):
            found[name] = path
            parent = name if path.stem == "__init__" else name.rpartition(".")[0]
            imports = _parse(path.read_bytes())[1]
            waiting += [
                importlib.util.resolve_name(each, parent) for each in imports if parent or each[0] != "."
            ]
    return found


def is_own(module: str) -> bool:
    """Whether a module is the user's: neither ours, nor Python's, nor an installed library's."""
    if module == "__main__":
        return True
    location = _location(_package(module))
    if location is None or _package(module) in OUR_PACKAGES:
        return False
    return not any(location.is_relative_to(folder) for folder in LIBRARY_FOLDERS)


def _package(module: str) -> str:
    return module.partition(".")[0]


def _location(package: str) -> Path | None:
    """The folder of a package or the file of a module, found without importing it."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    places = list(spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else []))
    return Path(places[0]) if places else None


def _source_file(module: str) -> Path | None:
    package, *inner = module.split(".")
    if (location := _location(package)) is None:
        return None
    path = location.joinpath(*inner)
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@functools.lru_cache(maxsize=1024)
def _parse(source: bytes) -> tuple[str, tuple[str, ...]]:
    tree = ast.parse(source)
    return digest(_plain(tree)), tuple(_imported_names(tree))


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (node.module or "")
            yield origin
            yield from (origin + ("." if node.module else "") + alias.name for alias in node.names)


def _plain(node: Any) -> Any:
    """The tree as lists. Unlike `ast.dump`, it leaves out the empty parts that newer Pythons add."""
    if isinstance(node, ast.JoinedStr):
        return ["f", [_plain(part) for part in node.values if getattr(part, "value", None) != ""]]
    if isinstance(node, ast.AST):
        # Python 3.15 gives every import an `is_lazy`, which is 0 and so not empty.
        fields = {name: _plain(value) for name, value in ast.iter_fields(node) if name != "is_lazy"}
        return [type(node).__name__, {name: value for name, value in fields.items() if value}]
    if isinstance(node, list):
        return [_plain(child) for child in node if not _is_docstring(child)]
    return None if node is None else ascii(node)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
