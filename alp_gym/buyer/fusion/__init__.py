"""From the ledger's answers to the labels that the model learns from."""

FUSIONS = ("alp", "majority", "dawid-skene", "crowdlab")
FUSION_VERSIONS = {"alp": 3, "majority": 1, "dawid-skene": 1, "crowdlab": 1}
"""A version rises when the fusion gives other labels. Stored episodes record it."""
