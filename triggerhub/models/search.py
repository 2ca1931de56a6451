"""Finding definitions by a part of their name."""

from django.db.models import Q


def named_like(text: str, *relations: str) -> Q:
    """Rows whose own name, or that of a relation, holds the text. It may be written as it is shown: team:release."""
    namespace, colon, name = text.partition(":")
    parts = {"namespace__iendswith": namespace, "name__istartswith": name} if colon else {"name__icontains": text}
    prefixes = ["", *(f"{relation}__" for relation in relations)]
    return Q(*(Q(**{prefix + key: part for key, part in parts.items()}) for prefix in prefixes), _connector=Q.OR)
