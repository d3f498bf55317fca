"""From the ledger's answers to the labels that the model learns from."""
