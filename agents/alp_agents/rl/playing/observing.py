"""What all agents that act on an observation share: the opening, wrappers, and memory of earlier steps."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from alp_agents.base import Agent
from alp_agents.payment.base import PaymentAgent
from alp_agents.rl.playing.conditions import Conditions
from alp_agents.rl.playing.layouts import Layout, native_layout
from alp_agents.rl.playing.replay import Replay, Wrappers, as_wraps
from alp_gym.buyer.batches import Purchase
from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.world.simulation import warm_start_levels


class Sight(NamedTuple):
    """What a model has for one decision, as it had in training."""

    observation: Any
    masks: Callable[[], Any]
    rng: Callable[[], np.random.Generator]


class _Decision(NamedTuple):
    ledger: list[Purchase]
    action: int | None
    memory: Any


class ObservingAgent(PaymentAgent):
    """Buys the warm start that it was trained with, unless the ledger is already past it, then acts.

    Where it wants an action that buys nothing, it takes the one at the nearest price that does.
    """

    def __init__(
        self, seed: int, conditions: Conditions, wrappers: Wrappers, is_recurrent: bool = False
    ) -> None:
        super().__init__(seed)
        self.conditions = conditions
        self.warm_start = whole_number(conditions.warm_start, "warm_start", 0)
        self.wraps = as_wraps(wrappers)
        if not self.wraps:
            conditions.check_wrappers([])
        is_for_payments = conditions.layout is not None and not conditions.layout.chooses_items
        self.fusion: Any = PaymentAgent.fusion if is_for_payments else conditions.fusion
        self._has_memory = is_recurrent or conditions.stacks_frames or bool(self.wraps)
        self._last: _Decision | None = None

    @abstractmethod
    def predict(self, sight: Sight, state: Any) -> tuple[Any, Any]:
        """The model's action, and its state for the next decision. At the first, `state` is None."""

    def check_fit(self, requester: Requester) -> None:
        """Raise an InputError if this agent was made for other terms."""
        self.conditions.check_levels(requester)

    def check_spaces(self, shape: tuple[int, ...] | None, action_space: Any) -> None:
        """Raise an InputError if the wrappers have other observations or actions than the model."""

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._last = None

    def choose(self, requester: Requester) -> int:
        if (action := self._wanted(requester)) is None:
            raise InputError("this agent's wrappers have ended the episode")
        masks = self._layout(requester).masks(requester)
        if masks[action]:
            return action
        if not masks.any():
            raise InputError("no batch is affordable: the money or the pool has run out")
        rules, sources = np.divmod(np.flatnonzero(masks), requester.n_levels)
        rule, source = divmod(action, requester.n_levels)
        distances = np.abs(requester.payments[sources] - requester.payments[source])
        return int(np.flatnonzero(masks)[np.lexsort((rules != rule, sources != source, distances))[0]])

    def request(self, requester: Requester) -> Request:
        if self._layout(requester).chooses_items and self._opening(requester) is None:
            return Agent.request(self, requester)
        return super().request(requester)

    def stops(self, requester: Requester) -> bool:
        if not self._layout(requester).masks(requester).any():
            return True
        return bool(self.wraps) and self._wanted(requester) is None

    def _layout(self, requester: Requester) -> Layout:
        layout = self.conditions.layout or native_layout(requester.terms)
        if layout.chooses_items and requester.terms.whole_batches:
            raise InputError(f"this policy chooses items too, and so plays only in {layout.env_id}")
        return layout

    def _opening(self, requester: Requester) -> int | None:
        opening = warm_start_levels(requester.n_levels, self.warm_start)
        return opening[len(requester.batches)] if len(requester.batches) < len(opening) else None

    def _wanted(self, requester: Requester) -> int | None:
        self.check_fit(requester)
        if (level := self._opening(requester)) is not None:
            return level
        if not self._has_memory:
            return self._act(requester, None)[0]
        last, ledger = self._last, list(requester.purchases)
        if last is not None and last.ledger == ledger:
            return last.action
        # Acting uses the memory up, even if it fails.
        self._last = None
        if last is not None and last.ledger == ledger[:-1]:
            memory = last.memory
        else:
            memory = None
            for earlier in requester.history(requester.n_levels * self.warm_start):
                _, memory = self._act(earlier, memory)
        self._last = _Decision(ledger, *self._act(requester, memory))
        return self._last.action

    def _act(self, requester: Requester, memory: Any) -> tuple[int | None, Any]:
        layout = self._layout(requester)
        replay, frames, state = memory or (self._start_replay(requester, layout), None, None)

        def decide(observation: Any, masks: Callable[[], Any]) -> Any:
            nonlocal frames, state
            observation, frames = self.conditions.transform(observation, frames)
            if replay is not None:
                self.check_spaces(getattr(observation, "shape", None), replay.env.action_space)
            action, state = self.predict(Sight(observation, masks, lambda: self.rng(requester)), state)
            return action

        if replay is None:
            action = decide(layout.observe(requester), lambda: layout.masks(requester))
        elif (action := replay.next_action(requester, decide)) is None:
            return None, (replay, frames, state)
        if isinstance(action, np.ndarray) and action.size == 1:
            action = action.item()
        action = whole_number(action, "the action", 0, layout.n_rules * requester.n_levels - 1)
        return action, (replay, frames, state)

    def _start_replay(self, requester: Requester, layout: Layout) -> Replay | None:
        if not self.wraps:
            return None
        replay = Replay(self.wraps, layout, requester, self.seed)
        self.conditions.check_wrappers(replay.names)
        return replay


def explored(rng: np.random.Generator, rate: float, n_actions: int, best: Any) -> Any:
    """How a DQN draws its actions in training."""
    return rng.integers(n_actions) if rng.random() < rate else best


def check_same_spaces(trained: tuple[Any, Any], given: tuple[Any, Any]) -> None:
    for name, ours, theirs in zip(("observations of shape", "the actions"), trained, given, strict=True):
        if ours != theirs:
            raise InputError(f"this model has {name} {ours}, but its wrappers have {theirs}")
