"""What a campaign tells its user: the status, its page, the labels and the model."""
