"""The REST API: a thin translation onto actions, configuration and the ledger."""
