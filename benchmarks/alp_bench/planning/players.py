"""Players: agents as they were entered, each with the key that its episodes are stored under."""

import contextlib
import functools
import glob
import inspect
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import joblib

from alp_agents import AGENTS, SOURCING_AGENTS, make_agent
from alp_agents.base import Agent
from alp_agents.rl.policy import SHIPPED, Policy
from alp_agents.rl.wrapper import ObservationAgent, SB3Agent
from alp_agents.sourcing.base import SourcingAgent
from alp_agents.specs import Spec, is_reference, load_reference, parse_spec, split_list
from alp_bench.planning.notes import TUNED, trained_on
from alp_bench.storage.keys import UNVERSIONED, digest, file_digest
from alp_gym.buyer.fusion import FUSION_VERSIONS
from alp_gym.support.errors import InputError

UNIFORM, HINDSIGHT = "uniform", "hindsight"
HINDSIGHT_VERSION = 1
BLIND = ("uniform", "min-pay", "mid-pay", "max-pay", "constant", "crowdbudget")
"""They never look at the model, which then needs fitting only where it is measured."""
SLOW = "alp-mtr"
FEWER_STORED = (SLOW, "activelab")
"""Unless a user asks for more repetitions, these bring only the stored ones."""


@dataclass(frozen=True)
class Player:
    """A row of the leaderboard has one, or one for each training seed."""

    name: str
    key: str
    build: Callable[[], Agent] | None = field(compare=False)
    """None for the hindsight line, which sees the market and so is no agent."""
    built_in: str = ""
    origin: int = 0
    """The `id` of a user's object, which tells it from another of the same name."""
    note: str = ""
    is_policy: bool = False

    def with_fusion(self, imposed: str | None) -> Player:
        """In `LabelSources-v0`, an episode also depends on the version of the fusion that it ran with."""
        if self.key.endswith(UNVERSIONED):
            return self
        # A user's agent may bring any of them.
        names = (
            FUSION_VERSIONS if self.origin or not self.build else [imposed or self.build().fusion or "alp"]
        )
        return replace(self, key="+".join([self.key, *(f"{name}{FUSION_VERSIONS[name]}" for name in names)]))


def chooses_items(agents: Any) -> bool:
    """Whether any of these agents is known to need `LabelSources-v0`."""
    return any(
        parse_spec(agent).target in SOURCING_AGENTS
        if isinstance(agent, str)
        else issubclass(agent if isinstance(agent, type) else type(agent), SourcingAgent)
        for _, agent in _labeled(agents)
    )


def make_rows(agents: Any) -> dict[str, list[Player]]:
    """By name. Agents that are given the same label share a row."""
    rows: dict[str, dict[str, Player]] = {}
    for label, agent in _labeled(agents):
        if isinstance(agent, str | os.PathLike):
            spec = parse_spec(agent) if isinstance(agent, str) else Spec(None, os.fspath(agent), {})
            label, name = label or spec.label, str(spec)
            players = list(_named_players(spec))
        else:
            name = getattr(agent, "__name__", type(agent).__name__)
            if label is None and name in rows:
                raise InputError(f"two agents are both called {name}; pass a dict that names them")
            place = [label, len(rows.get(label or name, ()))]
            players = [_own_player(Spec(None, name, {}), agent, place)]
        if label is not None and label != name and parse_spec(label).target in (*AGENTS, HINDSIGHT):
            raise InputError(f"{name} cannot be shown as {label}, which is another agent's name")
        rows.setdefault(label or name, {}).update({player.key: player for player in players})
    return {name: list(players.values()) for name, players in rows.items()}


def built_in_player(text: str) -> Player:
    if text == HINDSIGHT:
        return Player(HINDSIGHT, f"{HINDSIGHT}@{HINDSIGHT_VERSION}", None, HINDSIGHT)
    spec = parse_spec(text)
    if "seed" in spec.options:
        raise InputError(f"{spec} cannot have a seed of its own: each repetition sets it")
    build = functools.partial(make_agent, spec.target, **spec.options)
    options = {name: value for name, value in spec.options.items() if name != "threads"}
    weights = [digest(file_digest(path)) for path in sorted(SHIPPED.glob(f"{spec.target}.*"))]
    agent = build()
    version = "-".join([str(agent.version), *weights]) if agent.version else UNVERSIONED
    key = f"{replace(spec, options=options)}@{version}"
    return _noted(Player(str(spec), key, build, spec.target), agent)


def _noted(player: Player, agent: Any) -> Player:
    if isinstance(agent, Policy | SB3Agent):
        return replace(player, note=trained_on(getattr(agent, "training", {})), is_policy=True)
    return replace(player, note=TUNED.get(player.built_in, ""))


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


def _named_players(spec: Spec) -> Iterator[Player]:
    if spec.target in AGENTS:
        yield built_in_player(str(spec))
    elif is_reference(spec.target):
        yield _own_player(spec, load_reference(spec.target), None)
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
            key = f"policy-{digest(file_digest(path), _options(spec))}@{agent.version or UNVERSIONED}"
            yield _noted(
                Player(str(replace(spec, target=path)), key, functools.partial(_as_agent, agent, {})), agent
            )


def _own_player(spec: Spec, given: Any, place: Any) -> Player:
    is_model = hasattr(given, "predict") and hasattr(given, "policy") and not isinstance(given, Agent | type)
    source: Any = SB3Agent(given) if is_model else given
    if not (isinstance(source, Agent) or callable(source)):
        raise InputError(
            f"{spec} is no agent. Give a subclass or an instance of alp_agents.base.Agent, "
            "a function from an observation to an action, or a Stable-Baselines3 model"
        )
    if spec.options and not (isinstance(source, type) or inspect.isfunction(source)):
        raise InputError(f"{spec}: only a class or a function takes options")
    key = f"own-{digest(spec.target, _options(spec), place)}@{_declared_version(source)}"
    build = functools.partial(_as_agent, source, spec.options)
    return _noted(Player(str(spec), key, build, origin=id(given)), source)


def _declared_version(source: Any) -> str:
    """An inherited version says nothing of the code that a user added, so it does not count."""
    attributes = getattr(source, "__dict__", {})
    is_instance = not (isinstance(source, type) or inspect.isfunction(source))
    declares = is_instance and not type(source).__module__.startswith("alp_agents.")
    version = attributes.get("version", vars(type(source)).get("version") if declares else None)
    if isinstance(version, int | str):
        with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):
            return digest(version, joblib.hash(attributes) if is_instance else None)
    return UNVERSIONED


def _options(spec: Spec) -> dict[str, Any]:
    """An option that names a file stands for the file's content."""
    return {
        name: file_digest(value) if isinstance(value, str) and os.path.isfile(value) else value
        for name, value in spec.options.items()
    }


def _as_agent(source: Any, options: dict[str, Any]) -> Agent:
    if isinstance(source, type):
        source, options = source(**options), {}
    if isinstance(source, Agent):
        return source
    if hasattr(source, "choose"):
        raise InputError(f"{type(source).__name__} must be a subclass of alp_agents.base.Agent")
    return ObservationAgent(functools.partial(source, **options))
