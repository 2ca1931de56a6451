"""Finding definitions by a part of their name."""

from django.db.models import Q


def named_like(text: str, *relations: str) -> Q:
    """Match rows whose name, or a relation's name, contains the text. It may include a namespace: team:release."""
    namespace, colon, name = text.partition(":")
    parts = {"namespace__iendswith": namespace, "name__istartswith": name} if colon else {"name__icontains": text}
    prefixes = ["", *(f"{relation}__" for relation in relations)]
    return Q(*(Q(**{prefix + key: part for key, part in parts.items()}) for prefix in prefixes), _connector=Q.OR)
