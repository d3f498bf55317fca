"""From the ledger's answers to the labels that the model learns from."""

FUSIONS = ("alp", "majority", "dawid-skene", "crowdlab")
