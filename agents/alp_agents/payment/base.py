"""What the payment agents do where they could also choose items: nothing new."""

from alp_agents.base import Agent
from alp_gym.buyer.ledger import Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import unlabeled_items


class PaymentAgent(Agent):
    """Buys batch after batch of new items, and takes their labels as they come."""

    fusion = "majority"

    def request(self, requester: Requester) -> Request:
        level = self.choose(requester)
        count = min(requester.terms.batch_items(level), requester.items_in_reach(level))
        return Request(level, unlabeled_items(requester, level, count))

    def stops(self, requester: Requester) -> bool:
        return not requester.affordable().any()
