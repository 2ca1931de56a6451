"""Django's admin, as a thin translation onto `config` and `actions`. Only the URLs load it."""
