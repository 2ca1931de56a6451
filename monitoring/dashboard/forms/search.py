import django_filters as filters


class NameFilter(filters.FilterSet):  # type: ignore[misc]
    q = filters.CharFilter("name", "icontains")
    namespace = filters.CharFilter()
