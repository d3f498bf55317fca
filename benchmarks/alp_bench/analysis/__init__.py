"""From stored episodes to measures, intervals and tests."""
