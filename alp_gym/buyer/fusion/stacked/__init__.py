"""Our own fusion. docs/fusion.md explains its two stages."""

from alp_gym.buyer.fusion.stacked.fusion import StackedFusion
from alp_gym.buyer.fusion.stacked.reading import Reading

__all__ = ["Reading", "StackedFusion"]
