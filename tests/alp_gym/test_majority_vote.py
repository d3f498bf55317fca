import numpy as np

from alp_gym.buyer.fusion.vote import majority_vote


def test_the_majority_wins_whatever_the_tie_break():
    for tie_break in (0.0, 0.99):
        labels = majority_vote([[3, 0], [2, 1], [1, 2], [0, 3], [0, 1]], np.full(5, tie_break))
        assert labels.tolist() == [0, 0, 1, 1, 1]
        assert labels.dtype == np.uint8


def test_ties_and_tasks_with_no_response_are_fair():
    tie_breaks = np.arange(100) / 100
    assert majority_vote(np.full((100, 2), 2), tie_breaks).sum() == 50
    assert majority_vote(np.zeros((100, 2)), tie_breaks).sum() == 50
    assert np.bincount(majority_vote(np.tile([2, 1, 2, 2, 0, 2], (100, 1)), tie_breaks)).tolist() == [
        25,
        0,
        25,
        25,
        0,
        25,
    ]


def test_small_integer_types_do_not_wrap():
    assert majority_vote(np.uint8([[254, 1], [55, 200]]), [0.0, 0.9]).tolist() == [0, 1]
