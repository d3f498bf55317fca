"""The campaign's one file, and what follows from it."""
