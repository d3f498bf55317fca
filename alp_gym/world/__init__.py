"""The hidden side: who answers, how well, and the holdout that scores the model."""
