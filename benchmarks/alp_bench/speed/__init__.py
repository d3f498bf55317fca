"""`alp-bench speed`: our timings beside the peers', in one run."""
