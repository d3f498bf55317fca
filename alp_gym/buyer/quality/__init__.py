"""Each level's quality, estimated from noisy labels alone. docs/agents.md gives the model."""

from alp_gym.buyer.quality.belief import QualityBelief, believe

__all__ = ["QualityBelief", "believe"]
