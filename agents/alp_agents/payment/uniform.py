"""The paper's baseline."""

from alp_agents.base import affordable_levels
from alp_agents.payment.base import PaymentAgent
from alp_gym.buyer.requester import Requester


class Uniform(PaymentAgent):
    """Draws each batch's payment at random."""

    version = 1

    def choose(self, requester: Requester) -> int:
        levels = affordable_levels(requester)
        return int(levels[self.rng(requester).integers(len(levels))])

    def explain(self, requester: Requester) -> str:
        return "The payment was drawn at random from the affordable ones."
