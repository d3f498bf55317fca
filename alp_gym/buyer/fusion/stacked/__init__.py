"""Our own fusion. docs/fusion.md explains its two stages."""

from alp_gym.buyer.fusion.stacked.fusion import Reading, StackedFusion

__all__ = ["Reading", "StackedFusion"]
