"""What to play: the suites, their settings, and the agents that are entered."""
