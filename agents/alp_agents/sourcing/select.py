"""`alp-select`: buys the answers that remove the most doubt for the money. See docs/alp-select.md."""

from __future__ import annotations

import numpy as np

from alp_agents.sourcing.base import Plan, SourcingAgent
from alp_gym.buyer.evidence import Evidence
from alp_gym.buyer.fusion.stacked.panel import CORRELATION
from alp_gym.buyer.fusion.stacked.skill import SKILLS
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import highest

Q: dict[str, float] = dict(
    gamma=1.0,
    hope=0.7,
    random=0.15,
    check=2.0,
    floor=0.01,
    noise=0.25,
    anchor=1.0,
    relabel=1.0,
    opening=10,
    trial=20,
    grow=0.5,
    tcheck=0.1,
    novel=1.5,
)


class AlpSelect(SourcingAgent):
    version = 1
    fusion = "alp"

    def __init__(
        self,
        seed: int = 0,
        choose_source: bool = True,
        choose_items: bool = True,
        second_opinions: bool = True,
    ) -> None:
        super().__init__(seed)
        self.choose_source, self.choose_items, self.second_opinions = (
            choose_source,
            choose_items,
            second_opinions,
        )

    def plan(self, requester: Requester) -> Plan | None:
        reading, rng = requester.reading(), self.rng(requester)
        panel, n = reading.panel, len(requester.items)
        trusted = np.array([source.trusted for source in requester.sources])
        unlabeled, K = requester.is_unlabeled(), requester.n_classes
        sure = requester.pool_probabilities().max(axis=1)
        sure[requester.rows] = reading.probabilities.max(axis=1)
        doubt = np.maximum(sure, 0.5)
        doubt = doubt * (1 - doubt) + np.maximum(0.5 - sure, 0) / 4
        doubt = np.where(unlabeled, doubt + Q["floor"], Q["relabel"] * doubt)
        eligible = unlabeled | (requester.is_in_doubt() & self.second_opinions)

        magnitudes = np.abs(SKILLS)
        hope = np.sqrt(panel.now.chances @ magnitudes**2) + Q["hope"] * np.sqrt(
            np.maximum(panel.now.chances @ magnitudes**2 - (panel.now.chances @ magnitudes) ** 2, 0)
        )
        hope = np.where(trusted, 1, np.minimum(hope, 0.97))
        useless = (panel.now.chances @ (magnitudes < 0.14) > 0.8) & ~trusted
        heard = np.zeros((2, n))
        for kind in (0, 1):
            own = panel.is_fixed == kind
            heard[kind] = np.bincount(panel.items[own], np.abs(panel.skills[own]), n)
        rho = np.array([[CORRELATION["crowd"]], [CORRELATION["fixed"]]])
        novelty = ((heard + 1) / (1 + rho * heard) - heard / np.maximum(1 + rho * (heard - 1), 1 - rho)) ** Q[
            "novel"
        ]

        answers = panel.answer_counts
        options = {}
        for source in range(requester.n_levels):
            can = requester.open_to(source) & eligible
            count = min(self.count(requester, source), int(np.count_nonzero(can)))
            if not trusted[source]:
                count = min(
                    count,
                    int(
                        Q["trial"]
                        + 3 * answers[source] * (1 - panel.latest.chances[source] @ (magnitudes < 0.14))
                    ),
                )
            if not count or useless[source]:
                continue
            k = hope[source]
            v = np.minimum(doubt, 0.25)
            gains = doubt * 4 * v * k**2 / (1 - k**2 * (1 - 4 * v) + 1e-12) * k ** Q["gamma"]
            if not trusted[source]:
                gains = gains * novelty[int(panel.source_is_fixed[source])]
            best = np.partition(gains[can], -count)[-count:].mean()
            options[source] = (
                best / (requester.terms.item_nanos(source) + 1e-7 * requester.terms.budget_nanos),
                count,
                gains,
                can,
            )
        if not options:
            return None
        source = (
            max(options, key=lambda s: options[s][0])
            if self.choose_source
            else list(options)[rng.integers(len(options))]
        )
        top = max(
            options,
            key=lambda s: (trusted[s], hope[s] > 0.8 * hope[list(options)].max(), requester.payments[s]),
        )
        check_share = Q["tcheck"] if trusted[source] else min(Q["check"] * panel.now.sd[source], 0.7)
        others = requester.n_labels - np.count_nonzero(requester.asked()[top])
        spent = Evidence.of(requester).spent
        if (
            top != source
            and self.second_opinions
            and answers[top] < Q["anchor"] * np.sqrt(others)
            and spent[top] + requester.payments[top] < 0.3 * requester.spent
        ):
            source, check_share = top, 0.7
        _, count, gains, can = options[source]

        luck = rng.gumbel(size=n)
        classes = np.zeros(n)
        shares = reading.probabilities.mean(axis=0) if requester.n_labels else np.ones(K)
        classes[requester.rows] = -np.log(shares[reading.fused.labels] + 0.01)
        is_opening = requester.n_labels < Q["opening"] * K or not self.choose_items
        wanted = [
            (check_share * self.second_opinions, luck + classes, requester.open_to(source) & ~unlabeled),
            (1.0 if is_opening else Q["random"], -np.arange(n, dtype=float), can & unlabeled),
            (2.0, np.log(gains + 1e-30) + Q["noise"] * luck if self.choose_items else luck, can),
        ]
        items = np.empty(0, np.int64)
        for share, merits, allowed in wanted:
            allowed = allowed.copy()
            allowed[items] = False
            items = np.append(
                items, highest(merits, allowed, min(int(share * count + rng.random()), count - len(items)))
            )
        return Plan(source, items, "These answers should remove the most doubt for the money.")
