import numpy as np
import pytest
from scipy import stats

from alp_bench.analysis.statistics import bca_p_values, mean_estimate, percentile_estimate


def test_the_interval_of_a_mean_is_students():
    values = np.array([0.3, 0.1, 0.7, 0.4])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_estimate(np.append(values, np.nan)) == pytest.approx((0.375, *expected))


@pytest.mark.parametrize("sign", [1, -1])
def test_scipys_bca_bound_touches_zero_at_our_p_value(sign):
    # Skewed, so that the plain percentile bootstrap would give another answer.
    differences = sign * (np.random.default_rng(3).exponential(size=20) ** 2 - 0.9)
    p_value = min(bca_p_values(differences))
    bounds = stats.bootstrap(
        (differences,), np.mean, n_resamples=50_000, confidence_level=1 - 2 * p_value, random_state=0
    ).confidence_interval
    assert 0.005 < p_value < 0.4
    assert min(np.abs(bounds)) < 0.06 * stats.sem(differences)


def test_the_two_sides_point_the_right_way():
    assert bca_p_values(np.arange(1.0, 21)) == (1 / 10_001, 1)
    assert bca_p_values(-np.arange(1.0, 21)) == (1, 1 / 10_001)
    assert bca_p_values(np.zeros(10)) == (1, 1)


def test_a_percentile_interval_holds_its_estimate():
    resampled = np.linspace(0, 0.4, 2001)
    assert percentile_estimate(0.2, resampled) == pytest.approx((0.2, 0.01, 0.39))
    assert percentile_estimate(0.5, resampled) == pytest.approx((0.5, 0.01, 0.5))


def test_a_few_repetitions_prove_nothing():
    assert bca_p_values(np.arange(1.0, 6))[0] == stats.binomtest(5, 5, alternative="greater").pvalue
    assert np.isnan(bca_p_values(np.array([0.1, 0.2, 0.3, 0.4]))).all()
    assert np.isnan(mean_estimate(np.array([0.1]))[1:]).all()
