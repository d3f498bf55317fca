import numpy as np
import pytest

from alp_gym.buyer.ledger import Request
from alp_gym.sources_env import LabelSourcesEnv

ITEMS = np.arange(3000)


def answers(*kinds, dataset="spam", **columns):
    """Each source's first and second answers for the same items, and the truth."""
    sources = [
        {"source": str(number), "price": 0, "kind": kind, "max_answers": 2, **columns}
        for number, kind in enumerate(kinds)
    ]
    simulation = LabelSourcesEnv(dataset=dataset, sources=sources).simulate(0, {"fusion": "majority"})
    for source in np.repeat(range(len(kinds)), 2):
        simulation.buy(Request(source, ITEMS))
    return simulation.requester.ledger.labels.reshape(len(kinds), 2, -1), simulation.crowd.truth[ITEMS]


@pytest.mark.parametrize("dataset", ["spam", "pendigits10"])
def test_a_source_is_as_accurate_as_stated(dataset):
    said, truth = answers("crowd", "model", "expert", "one-sided", dataset=dataset, accuracy=0.7)
    np.testing.assert_allclose((said[:, 0] == truth).mean(axis=1), 0.7, atol=0.025)


def test_models_repeat_themselves_and_share_more_mistakes_than_crowds_do():
    said, truth = answers("model", "model", "crowd", "crowd")
    assert (said[0, 0] == said[0, 1]).all() and (said[2, 0] != said[2, 1]).mean() > 0.15
    alike = np.corrcoef(said[:, 0] != truth)
    assert alike[0, 1] > 0.45 > 0.25 > alike[2, 3] > 0.03


def test_broken_sources_are_what_they_are_called():
    (constant, one_sided, inverted), truth = answers("constant", "one-sided", "inverted")
    assert np.ptp(constant) == 0
    assert (one_sided[0][truth == 0] == 0).mean() > 0.99 > 0.5 > (one_sided[0][truth == 1] == 1).mean()
    assert (inverted[0] == truth).mean() < 0.25


def test_drawn_sources_differ_by_seed_and_some_change():
    env = LabelSourcesEnv(learner_options={"trees": 5})
    crowds = [env.simulate(seed, {"fusion": "majority"}).crowd for seed in (0, 0, *range(1, 8))]
    assert crowds[0].sources == crowds[1].sources != crowds[2].sources
    changes = np.array([np.abs(crowd.quality(1) - crowd.quality(0)) for crowd in crowds])
    assert 0.05 < np.mean(changes > 0.02) < 0.5
