"""From the keywords of `LabelSources-v0` to the crowd of each episode."""

from dataclasses import dataclass, replace
from typing import Any

from alp_gym.buyer.terms import ANSWERS_AT_A_PAYMENT, Source
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.base import Pool
from alp_gym.world.crowds.profiles import Profile, described_profile, draw_sources
from alp_gym.world.crowds.simulated import SimulatedCrowd


@dataclass(frozen=True)
class DrawnSupply:
    count: int
    budget_nanos: int

    def __call__(self, pool: Pool, seed: int) -> SimulatedCrowd:
        drawn = draw_sources(self.count, pool.task.n_classes, self.budget_nanos, stream(seed, "sources"))
        return SimulatedCrowd(drawn, pool, seed)


@dataclass(frozen=True)
class DescribedSupply:
    sources: tuple[tuple[Source, Profile], ...]

    @classmethod
    def read(cls, sources: Any) -> DescribedSupply:
        """From a table of sources, with the further columns `kind` and `accuracy`."""
        import pandas as pd

        from alp_gym.datasets.sources import read_source_rows
        from alp_gym.tables import normalise_answer, parse_numbers

        described = []
        for row in read_source_rows(sources, ("kind", "accuracy")):
            kind, accuracy, source = row.stated.get("kind"), row.stated.get("accuracy"), row.source
            if isinstance(accuracy, str):
                accuracy = parse_numbers(pd.Series([accuracy], [source.name], name="accuracy")).item()
            profile = described_profile(source, kind and normalise_answer(kind), accuracy)
            if profile.kind == "crowd" and "max_answers" not in row.stated:
                source = replace(source, max_answers=ANSWERS_AT_A_PAYMENT)
            described.append((source, profile))
        return cls(tuple(described))

    def __call__(self, pool: Pool, seed: int) -> SimulatedCrowd:
        return SimulatedCrowd(self.sources, pool, seed)
