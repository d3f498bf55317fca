"""Logistic regression, built for many refits on weights and soft labels."""

from alp_gym.learners.linear.learner import LinearLearner

__all__ = ["LinearLearner"]
