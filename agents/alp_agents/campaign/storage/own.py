"""A user's own agent or classifier, stored as its class's name and its options. No code is stored.

Only agents and scikit-learn estimators are ever built from a file's words, so a file cannot call a function.
"""

from typing import Any

from alp_agents.base import Agent
from alp_agents.specs import load_reference
from alp_gym.support.checks import parameters_of
from alp_gym.support.errors import InputError


class _NotPlain(Exception):
    pass


def describe(thing: Any) -> dict[str, Any]:
    """What builds it again or, where plain options cannot, only its name."""
    try:
        described: dict[str, Any] = plain(thing)
        if not isinstance(thing, Agent) or vars(build(described)) == vars(thing):
            return described
    except _NotPlain, TypeError, ValueError:
        pass
    return {"object": type(thing).__name__}


def build(described: Any) -> Any:
    if isinstance(described, list):
        return list(map(build, described))
    if not isinstance(described, dict):
        return described
    if "tuple" in described:
        return tuple(build(described["tuple"]))
    if "pairs" in described:
        return dict(build(described["pairs"]))
    if "object" in described:
        raise InputError(
            f"this campaign uses a {described['object']} that could not be stored. In Python, pass it again: "
            "Campaign(folder, agent=...) or Campaign(folder, learner=...)"
        )
    found = load_reference(described["class"])
    if not _may_be_built(found if isinstance(found, type) else type(found)):
        raise InputError(f"{described['class']} is neither an Agent nor a scikit-learn estimator")
    if not isinstance(found, type):
        return found
    try:
        return found(**{name: build(value) for name, value in described["options"].items()})
    except TypeError as error:
        raise InputError(f"cannot build {described['class']}: {error}") from error


def name_of(described: Any) -> str:
    if isinstance(described, dict):
        return str(described.get("object") or described["class"].rpartition(":")[2])
    return described if isinstance(described, str) else type(described).__name__


def plain(value: Any) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, tuple):
        return {"tuple": plain(list(value))}
    if isinstance(value, dict):
        return {"pairs": plain(list(value.items()))}
    kind = type(value)
    reference = f"{kind.__module__}:{kind.__qualname__}"
    if not _may_be_built(kind) or "<" in reference or load_reference(reference) is not kind:
        raise _NotPlain
    parameters = parameters_of(kind)
    options = vars(value) if isinstance(value, Agent) else value.get_params(deep=False)
    stated = {
        name: plain(option)
        for name, option in options.items()
        if (option is not parameters[name].default if name in parameters else not isinstance(value, Agent))
    }
    return {"class": reference, "options": stated}


def _may_be_built(kind: type) -> bool:
    if issubclass(kind, Agent):
        return True
    from sklearn.base import BaseEstimator

    return issubclass(kind, BaseEstimator)
