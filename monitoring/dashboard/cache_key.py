from triggerhub.models.cache import until_definitions_change


@until_definitions_change
def definitions() -> object:
    """A cache key that stays the same until a definition changes. For caches that keep only a few large values."""
    return object()
