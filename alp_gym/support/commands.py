"""What the three commands share: a user's mistake is one line, not a traceback."""

import importlib
import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from types import ModuleType

from alp_gym.support.errors import InputError


def run_command(app: Callable[[], object]) -> None:
    warnings.formatwarning = _one_line
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _one_line(message: Warning | str, *_: object, **__: object) -> str:
    return f"Warning: {message}\n"


@contextmanager
def silenced() -> Iterator[None]:
    """For a library that warns and prints about its own inner steps."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        yield


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which command installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed. In the alp-gym checkout, run: pip install ".[{extra}]"'
        ) from error
