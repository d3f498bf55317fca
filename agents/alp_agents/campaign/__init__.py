"""Spending a real labeling budget with an agent, on any platform, through files."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alp_agents.campaign.campaign import Campaign

__all__ = ["Campaign"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the command lives in this package, and its --help must not wait for pandas.
    if name != "Campaign":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from alp_agents.campaign.campaign import Campaign

    return Campaign
