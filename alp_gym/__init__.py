"""A Gymnasium environment for buying labels from a crowd. Importing it registers `LabelMarket-v0`."""

import gymnasium

from alp_gym.support.errors import InputError

BEHAVIOUR_VERSION = 1
"""Rises whenever a seed and a sequence of actions give other observations or rewards than before."""

ENV_ID = "LabelMarket-v0"

gymnasium.register(ENV_ID, entry_point="alp_gym.env:LabelMarketEnv")

__all__ = ["BEHAVIOUR_VERSION", "ENV_ID", "InputError"]
