"""The paper's baseline."""

from __future__ import annotations

from alp_agents.base import Agent, affordable_levels
from alp_gym.buyer.requester import Requester


class Uniform(Agent):
    """Draws each batch's payment at random."""

    version = 1

    def choose(self, requester: Requester) -> int:
        levels = affordable_levels(requester)
        return int(levels[self.rng(requester).integers(len(levels))])

    def explain(self, requester: Requester) -> str:
        return "The payment was drawn at random from the affordable ones."
