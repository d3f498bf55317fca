"""Gymnasium environments for buying labels. It registers `LabelMarket-v0` and `LabelSources-v0`."""

import gymnasium

from alp_gym.support.errors import InputError

BEHAVIOUR_VERSION = 1
"""Rises whenever a seed and a sequence of actions give other observations or rewards than before."""

ENV_ID = "LabelMarket-v0"
SOURCES_ENV_ID = "LabelSources-v0"

gymnasium.register(ENV_ID, entry_point="alp_gym.env:LabelMarketEnv")
gymnasium.register(SOURCES_ENV_ID, entry_point="alp_gym.sources_env:LabelSourcesEnv")

__all__ = ["BEHAVIOUR_VERSION", "ENV_ID", "SOURCES_ENV_ID", "InputError"]
