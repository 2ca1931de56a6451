"""Django's admin, as a thin layer over `config` and `actions`. Only the URL configuration imports it."""
