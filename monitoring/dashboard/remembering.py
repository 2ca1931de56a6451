from triggerhub.models.cache import until_definitions_change


@until_definitions_change
def definitions() -> object:
    """The same object until a definition changes: a key for caches whose values are too large to keep many of."""
    return object()
