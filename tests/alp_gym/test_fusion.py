import numpy as np

from alp_gym.buyer.fusion.vote import majority_vote


def test_the_majority_wins_whatever_the_tie_break():
    for tie_break in (0.0, 0.99):
        labels = majority_vote([0, 1, 2, 3, 1], [3, 3, 3, 3, 1], np.full(5, tie_break))
        assert labels.tolist() == [0, 0, 1, 1, 1]
        assert labels.dtype == np.uint8


def test_ties_and_tasks_with_no_response_are_fair():
    tie_breaks = np.arange(100) / 100
    assert majority_vote(np.full(100, 2), 4, tie_breaks).sum() == 50
    assert majority_vote(np.zeros(100), 0, tie_breaks).sum() == 50


def test_small_integer_types_do_not_wrap():
    assert majority_vote(np.uint8([1, 200]), np.uint8([255, 255]), [0.0, 0.9]).tolist() == [0, 1]
