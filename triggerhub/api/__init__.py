"""The REST API: a thin layer over actions, configuration and the ledger."""
