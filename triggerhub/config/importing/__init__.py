"""Other schedulers' definitions, as manifests. Nothing here needs a hub."""
