"""Sources whose answers were recorded, and are replayed."""

from typing import TYPE_CHECKING

import numpy as np

from alp_gym.buyer.ledger import Answers, Request
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.base import Crowd, Pool

if TYPE_CHECKING:
    from alp_gym.datasets.recorded import Recorded


class RecordedCrowd(Crowd):
    """Sells each recorded answer at most once. One source's answers for one item come in a seeded order."""

    def __init__(self, recorded: Recorded, pool: Pool, seed: int) -> None:
        self.sources, self.truth = recorded.sources, pool.task.labels
        shape = len(self.sources), len(self.truth)
        places = np.full(len(recorded.task.labels), -1)
        places[pool.rows] = np.arange(len(pool.rows))
        shuffled = stream(seed, "replay").permutation(len(recorded.answer_items))
        shuffled = shuffled[places[recorded.answer_items[shuffled]] >= 0]
        cells = recorded.answer_sources[shuffled] * shape[1] + places[recorded.answer_items[shuffled]]
        order = np.argsort(cells, kind="stable")
        self._cells = cells[order]
        self._labels, self._workers = (
            recorded.answer_labels[shuffled[order]],
            recorded.answer_workers[shuffled[order]],
        )

        distinct, counts = np.unique(cells, return_counts=True)
        most = np.array([source.max_answers for source in self.sources])
        self.offers = np.zeros(shape, np.uint8)
        self.offers.flat[distinct] = np.minimum(counts, most[distinct // shape[1]])
        sources, items = np.divmod(self._cells, shape[1])
        right = np.bincount(sources, self._labels == self.truth[items], shape[0])
        self._accuracy = right / np.maximum(np.bincount(sources, minlength=shape[0]), 1)

    def answer(self, request: Request, requester: Requester) -> Answers:
        source, items = request
        found = (
            np.searchsorted(self._cells, source * len(self.truth) + items) + requester.asked()[source, items]
        )
        return Answers(items, self._labels[found], self._workers[found])

    def quality(self, share_spent: float) -> Floats:
        return self._accuracy
