"""Stored episodes."""
