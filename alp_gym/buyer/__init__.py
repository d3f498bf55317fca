"""The visible side: all that someone who buys labels knows. It imports nothing from `alp_gym.world`."""
