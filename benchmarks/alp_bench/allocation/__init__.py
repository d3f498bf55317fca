"""The benchmark of allocators: error against budget, on simulated tasks or on recorded votes."""
