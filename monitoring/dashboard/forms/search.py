from typing import Any

import django_filters as filters
from django.db.models import QuerySet

from triggerhub.models.search import named_like


class NameFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter(method="matching")
    namespace = filters.CharFilter()

    def matching(self, rows: QuerySet[Any], _: str, text: str) -> QuerySet[Any]:
        return rows.filter(named_like(text))
