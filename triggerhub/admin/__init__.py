"""The Django admin: a thin translation onto configuration and actions."""
