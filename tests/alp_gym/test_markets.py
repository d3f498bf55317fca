import gymnasium
import numpy as np
import pandas as pd
import pytest

from alp_gym import ENV_ID, InputError
from alp_gym.world.markets import make_market

PAYMENTS = (0.02, 0.14, 0.25)
PUBLISHED = {
    "asymptotic": (0.5, 0.9286, 0.96),
    "concave": (0.6032, 0.9728, 0.755),
    "fixed": (0.85, 0.85, 0.85),
    "linear": (0.83, 0.8508, 0.87),
}


def market(spec, seed=0, payments=PAYMENTS):
    return make_market(spec, payments, np.random.default_rng(seed))


@pytest.mark.parametrize("name", PUBLISHED)
def test_curves_are_the_published_ones(name):
    np.testing.assert_allclose(market(name).quality(0.3), PUBLISHED[name], atol=5e-5)


def test_a_switch_comes_at_half_the_budget():
    switch = market("concave-to-fixed")
    np.testing.assert_allclose(switch.quality(0.4999), PUBLISHED["concave"])
    np.testing.assert_allclose(switch.quality(0.5), PUBLISHED["fixed"])
    assert switch.jumps() == [0.5]


def test_phases_jump_or_drift():
    phases = [
        {"from": 0, "quality": [0.6, 0.9, 0.7]},
        {"from": 0.4, "quality": [0.5, 0.5, 0.5], "drift": True},
        {"from": 0.8, "quality": [0.9, 0.5, 0.7]},
    ]
    qualities = [market(phases).quality(share) for share in (0.39, 0.4, 0.5, 1)]
    np.testing.assert_allclose(qualities, [[0.6, 0.9, 0.7], [0.5] * 3, [0.6, 0.5, 0.55], [0.9, 0.5, 0.7]])
    assert market(phases).jumps() == [0.4]


def test_random_markets_favour_no_level():
    markets = [market("random", seed) for seed in range(600)]
    quality = np.array([[drawn.quality(share) for share in (0, 0.5, 1)] for drawn in markets])
    assert 0.5 <= quality.min() < 0.51 and 0.97 < quality.max() <= 0.98
    best_buys = np.argmax((2 * quality - 1) ** 6 / PAYMENTS, axis=2)
    assert np.bincount(best_buys.ravel()).min() / best_buys.size > 0.22
    assert 0.3 < np.mean([not drawn.jumps() for drawn in markets]) < 0.5


def test_each_shock_ruins_the_best_level():
    for seed in range(200):
        drawn = market("shocks", seed)
        assert 1 <= len(drawn.jumps()) <= 2
        for share in drawn.jumps():
            before, after = drawn.quality(share - 1e-9), drawn.quality(share)
            assert 0.1 <= share <= 0.3
            assert after[before.argmax()] <= 0.65 and min(before.max(), after.max()) >= 0.88


@pytest.mark.parametrize("form", ["dict", "frame", "file"])
def test_measured_accuracies_are_interpolated(form, tmp_path):
    path = tmp_path / "market.csv"
    path.write_text("Pilot study\nPrice;Accuracy\n0,26;0,9\n\n0,02;0,6\n")
    table = {
        "dict": {0.26: 0.9, 0.02: 0.6},
        "frame": pd.DataFrame({"payment": [0.02, 0.26], "quality": [0.6, 0.9]}),
        "file": str(path),
    }[form]
    np.testing.assert_allclose(market(table).quality(0), [0.6, 0.75, 0.8875])


def test_a_function_gets_the_payment_and_the_share_spent():
    np.testing.assert_allclose(market(lambda pay, share: pay + share).quality(0.5), [0.52, 0.64, 0.75])
    with pytest.raises(InputError, match=r"market\(0.14, 0.9\) must be a number from 0 to 1"):
        market(lambda pay, share: pay + share).quality(0.9)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("concave-to-random", "unknown market"),
        ([], "must start at 0"),
        ([{"from": 0.2, "quality": [0.6] * 3}], r"must start at 0 and rise, not \[0.2\]"),
        ([{"from": 0, "quality": [0.6] * 3}, {"from": 75, "quality": [0.6] * 3}], "phase 2.*not 75"),
        ([{"from": 0, "quality": [0.6, 0.7]}], "each of 3 payments"),
        ([{"from": 0, "quality": [0.6, 0.7, 90]}], "not 90"),
        ([{"start": 0, "quality": [0.6] * 3}], "'start'"),
        ({0.05: 0.6, 0.3: 0.9}, r"\$0.02 is outside the market's table.*\$0.05 to \$0.30"),
        ({0.02: 60, 0.3: 90}, r"accuracy at \$0.02.*not 60"),
        (pd.DataFrame({"price": [0.02, 0.02], "accuracy": [0.6, 0.7]}), "more than once"),
        (pd.DataFrame({"cost": [0.02], "accuracy": [0.6]}), "payment or price; it has cost, accuracy"),
    ],
)
def test_bad_markets_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        market(spec)


def test_a_volatile_market_jumps_four_to_seven_times_all_through_the_budget():
    jumps = [market("volatile", seed).jumps() for seed in range(60)]
    assert set(map(len, jumps)) == {4, 5, 6, 7}
    assert all(np.floor(np.multiply(each, len(each))).tolist() == list(range(len(each))) for each in jumps)


def test_a_users_distribution_draws_a_market_for_each_seed():
    def one_good_level(payments, rng):
        return [{"from": 0, "quality": rng.permutation([0.5] * (len(payments) - 1) + [0.9])}]

    env, good = gymnasium.make(ENV_ID, market=one_good_level, warm_start=0).unwrapped, []
    for seed in [*range(8), 0]:
        env.reset(seed=seed)
        good.append(env.market.quality(0).argmax())
    assert set(good) == {0, 1, 2} and good[0] == good[-1]
