"""A random forest built for thousands of small refits. docs/learners.md explains how it works."""

from alp_gym.learners.forest.bagging import BaggingLearner
from alp_gym.learners.forest.learner import ForestLearner

__all__ = ["BaggingLearner", "ForestLearner"]
