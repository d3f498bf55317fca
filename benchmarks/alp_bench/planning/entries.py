"""Entering agents: from names, paths, classes, functions and models to the rows of a leaderboard."""

from __future__ import annotations

import contextlib
import functools
import glob
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alp_agents import AGENTS, SAVED_POLICY, make_agent
from alp_agents.base import Agent
from alp_agents.rl.wrapper import ObservationAgent, SB3Agent
from alp_agents.specs import Spec, is_reference, load_reference, parse_spec, split_list
from alp_bench.keys import code_digest, digest, file_digest, object_digest
from alp_bench.planning.players import HINDSIGHT, Player, built_in_digest
from alp_bench.planning.settings import Setting, value_key
from alp_bench.running.jobs import seed_global_generators
from alp_gym.support.errors import InputError


@dataclass(frozen=True)
class Entry:
    """One row of the leaderboard. It has several players when it stands for several training seeds."""

    name: str
    players: tuple[Player, ...]

    @property
    def keys(self) -> list[str]:
        return [player.key for player in self.players]


def make_entries(agents: Any, setting: Setting) -> dict[str, Entry]:
    """By name. Players that are given the same label share a row. A user's agent is tried in `setting`."""
    rows: dict[str, dict[str, Player]] = {}
    for label, agent in _labeled(agents):
        if isinstance(agent, str | os.PathLike):
            spec = parse_spec(agent) if isinstance(agent, str) else Spec(None, os.fspath(agent), {})
            label, name = label or spec.label, str(spec)
            players = list(_named_players(spec, setting))
        else:
            name = getattr(agent, "__name__", type(agent).__name__)
            players = [_own_player(name, agent, {}, setting)]
            if label is None and name in rows:
                raise InputError(f"two agents are both called {name}; pass a dict that names them")
        if label is not None and label != name and parse_spec(label).target in (*AGENTS, HINDSIGHT):
            raise InputError(f"{name} cannot be shown as {label}, which is another agent's name")
        rows.setdefault(label or name, {}).update({player.key: player for player in players})
    return {name: Entry(name, tuple(players.values())) for name, players in rows.items()}


def hindsight_entry() -> Entry:
    return Entry(HINDSIGHT, (Player(HINDSIGHT, built_in_digest(HINDSIGHT), None, built_in=HINDSIGHT),))


def built_in_player(spec: Spec) -> Player:
    build = functools.partial(make_agent, spec.target, **spec.options)
    if "seed" in spec.options:
        raise InputError(f"{spec} cannot have a seed of its own: each repetition sets it")
    build()
    options = {name: value for name, value in spec.options.items() if name != "threads"}
    key = digest(built_in_digest(spec.target), value_key(options))
    return Player(str(spec), key, build, built_in=spec.target)


def _labeled(agents: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(agents, Mapping):
        for label, group in agents.items():
            yield from ((str(label), agent) for _, agent in _labeled(group))
    elif isinstance(agents, list | tuple):
        for agent in agents:
            yield from _labeled(agent)
    elif isinstance(agents, str) and not os.path.exists(agents):
        yield from ((None, text) for text in split_list(agents))
    else:
        yield None, agents


def _named_players(spec: Spec, setting: Setting) -> Iterator[Player]:
    if spec.target in AGENTS:
        yield built_in_player(spec)
    elif is_reference(spec.target):
        yield _own_player(str(spec), load_reference(spec.target), spec.options, setting)
    else:
        pattern = os.path.expanduser(spec.target)
        paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
        if not paths:
            raise InputError(
                f"unknown agent {spec.target!r}; choose from {', '.join(AGENTS)}, "
                "or give a saved policy's path or module:name"
            )
        for path in paths:
            # Read once, so that training which overwrites the file cannot change a run halfway.
            agent = make_agent(path, **spec.options)
            code = code_digest(SAVED_POLICY.partition(":")[0])
            key = digest(file_digest(Path(path)), value_key(spec.options), code)
            yield Player(str(replace(spec, target=path)), key, functools.partial(_as_agent, agent, {}))


def _own_player(name: str, source: Any, options: dict[str, Any], setting: Setting) -> Player:
    module = getattr(source, "__module__", None) or "builtins"
    if hasattr(source, "predict") and hasattr(source, "policy") and not isinstance(source, Agent | type):
        source = SB3Agent(source)
    if not (isinstance(source, Agent) or callable(source)):
        raise InputError(
            f"{name} is no agent. Give a subclass or an instance of alp_agents.base.Agent, "
            "a function from an observation to an action, or a Stable-Baselines3 model"
        )
    if options and not (isinstance(source, type) or inspect.isfunction(source)):
        raise InputError(f"{name}: only a class or a function takes options")
    build = functools.partial(_as_agent, source, options)
    key = digest(object_digest([source, options, _after_one_choice(build, setting)]), code_digest(module))
    return Player(name, key, build, module=module)


def _after_one_choice(build: Callable[[], Agent], setting: Setting) -> Agent | None:
    """By then an agent holds its weights, however late it loads them. Its failures are reported in play."""
    env, agent = setting.make_env(), None
    env.reset(seed=0)
    with contextlib.suppress(Exception, SystemExit), seed_global_generators(0):
        agent = build()
        agent.reset(seed=0)
        agent.choose(env.requester)
    return agent


def _as_agent(source: Any, options: dict[str, Any]) -> Agent:
    if isinstance(source, type):
        source, options = source(**options), {}
    if isinstance(source, Agent):
        return source
    if hasattr(source, "choose"):
        raise InputError(f"{type(source).__name__} must be a subclass of alp_agents.base.Agent")
    return ObservationAgent(functools.partial(source, **options))
