import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from alp_bench.analysis.statistics import (
    CURVE_RESAMPLES,
    bca_p_values,
    interquartile_mean,
    mean_estimate,
    p_values,
    percentile_estimate,
    probability_of_improvement,
    resample_counts,
)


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


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(-30, 100), min_size=2, max_size=12))
def test_a_test_is_significant_exactly_where_the_interval_leaves_out_zero(values):
    differences = np.array(values) / 100
    _, low, high = mean_estimate(differences)
    assert (p_values(differences).different < 0.05) == (low > 0 or high < 0)
    if len(set(values)) > 1:
        expected = [
            stats.ttest_1samp(differences, 0, alternative=side).pvalue for side in ("two-sided", "less")
        ]
        assert p_values(differences) == pytest.approx(expected)


def test_the_interquartile_mean_and_its_resamples_are_scipys_trimmed_mean():
    scores = np.random.default_rng(0).standard_cauchy((3, 2, 7))
    counts = resample_counts(7, CURVE_RESAMPLES).astype(int)
    resampled = [stats.trim_mean(scores.repeat(each, axis=2), 0.25, axis=None) for each in counts]
    expected = stats.trim_mean(scores, 0.25, axis=None), *np.quantile(resampled, [0.025, 0.975])
    assert interquartile_mean(np.vstack([scores, scores[:1] * np.nan])) == pytest.approx(expected)


def test_the_probability_of_improvement_is_mann_whitneys_by_setting():
    rng = np.random.default_rng(0)
    own, others = rng.integers(6, size=(4, 2, 8)), rng.integers(5, size=(4, 1, 8))
    by_setting = [
        stats.mannwhitneyu(a.ravel(), b.ravel()).statistic / (16 * 8)
        for a, b in zip(own, others, strict=True)
    ]
    value, low, high = probability_of_improvement(own, others)
    assert low < value == pytest.approx(np.mean(by_setting)) and value < high
