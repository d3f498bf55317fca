"""Agents that choose the source and the items, in `LabelSources-v0` and in campaigns: ours, and its peers."""
