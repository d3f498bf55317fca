import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alp_bench.analysis.measures import area, cost_saving, counted, episode_measures
from alp_bench.storage.episodes import StoredEpisode, grid, in_units
from alp_gym.buyer.terms import Terms

TERMS = Terms.of_payments([0.1, 0.2], 100)
SWITCH = [0.5]


def episode(levels, aucs, seconds, terms=TERMS):
    return StoredEpisode.of_batches(terms, levels, in_units(aucs), seconds)


def step(at, height):
    return np.where(np.arange(151) >= at, height, 0.5)


def test_saving_is_that_of_the_papers_figure_4():
    assert cost_saving(step(63, 0.945), step(130, 0.945)) == pytest.approx(0.52, abs=0.005)


def test_a_target_reached_late_or_never_is_told_apart_and_counts_as_zero():
    savings = cost_saving(np.array([step(150, 0.95), step(10, 0.94), step(100, 0.95)]), step(100, 0.945))
    np.testing.assert_array_equal(savings, [-0.5, np.nan, 0])
    assert counted(savings).tolist() == [0, 0, 0]


def test_the_target_is_the_baselines_best_and_not_its_last():
    baseline = step(100, 0.9) - step(120, 0.6) + 0.5
    assert cost_saving(step(50, 0.85) + step(75, 0.6) - 0.5, baseline) == 0.25


def test_nothing_is_saved_over_a_baseline_that_never_learns():
    assert cost_saving(step(1, 0.9), np.full(151, 0.5)) == 0


def test_area_is_mean_auc_over_the_budget():
    assert area(np.linspace(500_000, 900_000, 151)) == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("budget", "points", "apart"), [(150, 151, 1), (500, 501, 1), (5, 51, 0.1), (1e9, 1001, 1e6)]
)
def test_the_grid_is_a_dollar_apart_within_limits(budget, points, apart):
    spends = grid(Terms.of_payments([0.02, 0.1], budget))
    assert len(spends) == points
    assert set(np.diff(spends)) == {apart * 1_000_000_000}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 2), max_size=60))
def test_a_grid_point_holds_the_batches_that_it_could_pay_for(levels):
    cents = np.cumsum([(20, 140, 250)[level] for level in levels])
    expected = [sum(cents <= 100 * dollars) for dollars in range(151)]
    terms = Terms.of_payments([0.02, 0.14, 0.25], 150)
    assert episode(levels, [], 0, terms).purchases_by(grid(terms)).tolist() == expected


def test_measures_after_a_change():
    best = episode([0] * 50 + [1] * 25, np.full(101, 0.9), 0)
    # Two batches at the new level are no move yet; the run that starts six batches after the change is.
    levels = [0] * 50 + [0, 0, 1, 1, 0, 0] + [1] * 21
    measures = episode_measures(episode(levels, np.full(101, 0.8), 0.077), TERMS, SWITCH, best)
    assert (measures["moved"], measures["batches_to_move"]) == (1, 6)
    assert measures["area_lost"] == pytest.approx(0.05)
    assert measures["best_decisions"] == pytest.approx(73 / 77)
    assert (measures["spent"], measures["labels"], measures["ms_per_decision"]) == (100, 770, 1)


def test_random_payments_and_a_lucky_constant_have_not_moved():
    best, flat = episode([0] * 50 + [1] * 25, np.full(101, 0.9), 0), np.full(101, 0.8)
    draws = np.random.default_rng(0).integers(2, size=(50, 66))
    moved = [episode_measures(episode(levels, flat, 0), TERMS, SWITCH, best)["moved"] for levels in draws]
    assert np.nanmean(moved) < 0.15
    assert np.isnan(episode_measures(episode([1] * 50, flat, 0), TERMS, SWITCH, best)["moved"])


def test_an_agent_that_never_moves_has_no_time_to_move():
    best = episode([0] * 50 + [1] * 25, np.full(101, 0.9), 0)
    measures = episode_measures(episode([0] * 100, np.full(101, 0.8), 0), TERMS, SWITCH, best)
    assert measures["moved"] == 0
    assert np.isnan(measures["batches_to_move"])


def test_an_episode_without_a_batch_is_measured():
    best = episode([0] * 100, np.full(101, 0.9), 0)
    measures = episode_measures(episode([], np.full(101, 0.5), 0), TERMS, SWITCH, best)
    assert (measures["area"], measures["spent"]) == (0.5, 0)
