"""Dawid-Skene and CROWDLAB, from their own libraries. They need the `crowd` extra."""

from typing import Any

import numpy as np

from alp_gym.buyer.fusion.base import Fused, Fusion, is_trusted, vote_shares
from alp_gym.buyer.fusion.judge import Judge, PreparedPool
from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Rows
from alp_gym.learners.base import Learner
from alp_gym.support.commands import import_extra, silenced


class _LibraryFusion(Fusion):
    """Trusted answers override whatever the library says."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    def fuse(self, ledger: Ledger) -> Fused:
        return Fused(self.probabilities(ledger).argmax(axis=1).astype(np.uint8))

    def probabilities(self, ledger: Ledger) -> Floats:
        _, shares = vote_shares(ledger, self._terms)
        settled, truths = vote_shares(ledger, self._terms, np.flatnonzero(is_trusted(ledger, self._terms)))
        # With one answer an item, or one class in all, there is nothing to weigh.
        if len(ledger) > len(ledger.rows) and np.ptp(ledger.labels):
            with silenced():
                shares = self._weigh(ledger, shares, settled, truths.argmax(axis=1))
        shares[settled] = truths
        return shares

    def _weigh(self, ledger: Ledger, shares: Floats, settled: Rows, truths: Rows) -> Floats:
        raise NotImplementedError


class DawidSkene(_LibraryFusion):
    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        import_extra("crowdkit.aggregation", "crowd")

    def _weigh(self, ledger: Ledger, shares: Floats, settled: Rows, truths: Rows) -> Floats:
        import pandas as pd
        from crowdkit import aggregation

        answers = pd.DataFrame(
            {"task": ledger.positions[ledger.items], "worker": annotators(ledger), "label": ledger.labels}
        )
        known = pd.Series(truths, pd.Index(settled, name="task")) if len(settled) else None
        found: Any = aggregation.DawidSkene().fit(answers, true_labels=known).probas_
        return np.array(found.reindex(index=range(len(shares)), columns=range(shares.shape[1])).fillna(0))


class Crowdlab(_LibraryFusion):
    def __init__(self, terms: Terms, learner: Learner, pool: PreparedPool) -> None:
        super().__init__(terms)
        import_extra("cleanlab.multiannotator", "crowd")
        self._judge = Judge(terms, learner, pool)

    def _weigh(self, ledger: Ledger, shares: Floats, settled: Rows, truths: Rows) -> Floats:
        from cleanlab import multiannotator

        answers = answers_by_annotator(ledger)
        if np.isfinite(answers).sum(axis=1).max() < 2:
            return shares
        found = multiannotator.get_label_quality_multiannotator(
            answers,
            self._judge.scores(ledger)[ledger.rows],
            calibrate_probs=True,
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        )["label_quality"]
        # It gives the chance of its own label alone.
        is_label = np.eye(shares.shape[1], dtype=bool)[found["consensus_label"].to_numpy(np.int64)]
        chance = np.maximum(found["consensus_quality_score"].to_numpy()[:, None], 1.001 / shares.shape[1])
        return np.where(is_label, chance, (1 - chance) / (shares.shape[1] - 1))


def annotators(ledger: Ledger) -> Rows:
    """For each answer, a number for its worker. A nameless second answer counts as a second worker's."""
    import pandas as pd

    who = pd.DataFrame({"source": ledger.sources, "worker": ledger.workers, "item": ledger.items})
    who["turn"] = who.groupby(["source", "worker", "item"]).cumcount()
    return who.groupby(["source", "worker", "turn"]).ngroup().to_numpy()


def answers_by_annotator(ledger: Ledger) -> Floats:
    """Labeled items × annotators, with NaN for no answer, as cleanlab and scikit-activeml take them."""
    columns = annotators(ledger)
    answers = np.full((len(ledger.rows), columns.max(initial=-1) + 1), np.nan)
    answers[ledger.positions[ledger.items], columns] = ledger.labels
    return answers
