"""The observations that a model can be trained on: features of the whole job, then a block per source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from alp_agents.rl import evidence
from alp_gym import ENV_ID, SOURCES_ENV_ID, observation, sources_observation
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import RULES, action_masks
from alp_gym.observation import Observation


@dataclass(frozen=True)
class Layout:
    """A block ends with a mask for each rule. Action `rule * n_sources + source` is that rule's."""

    env_id: str
    whole: tuple[str, ...]
    block: tuple[str, ...]
    n_rules: int
    observe: Callable[[Requester], Observation]

    @property
    def features(self) -> dict[str, list[str]]:
        return {"global": list(self.whole), "level": list(self.block)}

    @property
    def chooses_items(self) -> bool:
        return self.n_rules > 1

    def size(self, n_sources: int) -> int:
        return len(self.whole) + n_sources * len(self.block)

    def space(self, n_sources: int) -> Any:
        return gymnasium.spaces.Box(0, 1, (self.size(n_sources),), np.float32)

    def split(self, observations: Any) -> tuple[Any, Any]:
        """Of an array or a tensor, along its last axis: the whole job's features, and a row per source."""
        whole, blocks = observations[..., : len(self.whole)], observations[..., len(self.whole) :]
        return whole, blocks.reshape(*blocks.shape[:-1], -1, len(self.block))

    def masks(self, requester: Requester) -> NDArray[np.bool_]:
        return action_masks(requester) if self.chooses_items else requester.affordable()


MARKET = Layout(ENV_ID, observation.GLOBAL_FEATURES, observation.LEVEL_FEATURES, 1, observation.observe)
SOURCES = Layout(
    SOURCES_ENV_ID,
    sources_observation.GLOBAL_FEATURES,
    sources_observation.SOURCE_FEATURES,
    len(RULES),
    sources_observation.observe,
)
EVIDENCE = Layout(ENV_ID, observation.GLOBAL_FEATURES, evidence.LEVEL_FEATURES, 1, evidence.observe)
LAYOUTS = (MARKET, SOURCES, EVIDENCE)


def native_layout(terms: Any) -> Layout:
    """That of the environment which has these terms."""
    return MARKET if terms.whole_batches else SOURCES


def layout_of(n_actions: int, shape: tuple[int, ...] | None) -> Layout | None:
    """The one with this many actions and features."""
    fits = (each for each in LAYOUTS if n_actions % each.n_rules == 0)
    return next((each for each in fits if shape == (each.size(int(n_actions) // each.n_rules),)), None)
