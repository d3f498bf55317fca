"""Plumbing that every part uses: errors and checks, exact money, seeds, measures and compiled kernels."""
