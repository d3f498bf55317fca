"""The commands of `alp-campaign`. Each imports what it needs, so that `--help` is quick."""
