"""Deciding what to buy next, and opening a batch for it."""
