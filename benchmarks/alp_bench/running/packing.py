"""A plan as bytes, for the processes and machines that play it."""

import annotationlib
import contextlib
import functools
import io
import pickle
import site
import sys
import sysconfig
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from alp_bench.planning.plan import Plan
from alp_bench.planning.players import Player

OUR_PACKAGES = ("alp_gym", "alp_agents", "alp_bench")
LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def pack(plan: Plan) -> bytes:
    """With the user's own modules by value, since a worker may lack them or hold older ones."""
    by_value = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as registered:
        for name, module in list(sys.modules.items()):
            if _is_users(name, module) and name not in by_value:
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        rows = {name: list(map(_as_entered, players)) for name, players in plan.rows.items()}
        return _dumps(replace(plan, rows=rows))


def _is_users(name: str, module: Any) -> bool:
    if type(module) is not ModuleType or module.__name__ != name or name.partition(".")[0] in OUR_PACKAGES:
        return False
    file = vars(module).get("__file__") or ""
    return file.endswith(".py") and not file.startswith(LIBRARY_FOLDERS)


def _as_entered(player: Player) -> Player:
    """A user's agent starts each episode as it was entered, with its globals, so that order cannot matter."""
    if player.built_in:
        return player
    return replace(player, build=functools.partial(_build_copy, _dumps(player.build)))


def _build_copy(packed_build: bytes) -> Any:
    return pickle.loads(packed_build)()


def _dumps(value: Any) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(value)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle evaluates annotations, which may name what is imported only for type checkers."""
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
            value.__annotations__ = annotationlib.get_annotations(value, format=annotationlib.Format.STRING)
            return super().reducer_override(value)
