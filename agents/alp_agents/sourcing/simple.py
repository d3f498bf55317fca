"""The simplest rules that could work: one source, for the next items or for the uncertain ones."""

from alp_agents.sourcing.base import Plan, SourcingAgent, dearest, knows_two_classes
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import next_items, uncertain_items
from alp_gym.support.checks import one_of, whole_number

RANDOM_LABELS_PER_CLASS = 10


class SingleSource(SourcingAgent):
    """`source` is a name or a number. By default it is the dearest."""

    version = 1
    fusion = "majority"

    def __init__(self, seed: int = 0, source: int | str | None = None) -> None:
        super().__init__(seed)
        self.source = source

    def plan(self, requester: Requester) -> Plan:
        source = self._source(requester)
        return Plan(
            source, next_items(requester, source, self.count(requester, source)), "These are the next items."
        )

    def _source(self, requester: Requester) -> int:
        if isinstance(self.source, str):
            names = [source.name for source in requester.sources]
            return names.index(one_of(self.source, "source", names))
        return (
            dearest(requester)
            if self.source is None
            else whole_number(self.source, "source", 0, requester.n_levels - 1)
        )


class Uncertainty(SingleSource):
    """Uncertainty sampling, after a few random items."""

    def plan(self, requester: Requester) -> Plan:
        source = self._source(requester)
        is_ready = requester.n_labels >= RANDOM_LABELS_PER_CLASS * requester.n_classes and knows_two_classes(
            requester
        )
        if is_ready and len(items := uncertain_items(requester, source, self.count(requester, source))):
            return Plan(source, items, "The model is least sure of these items.")
        return super().plan(requester)
