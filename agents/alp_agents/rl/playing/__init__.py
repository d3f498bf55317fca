"""What a trained model needs in order to play: its network in NumPy, and its conditions of training."""
