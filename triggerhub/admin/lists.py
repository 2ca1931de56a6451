"""Lists that take the same filters as the dashboard and the API, and no others."""

from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest

from triggerhub.ledger.pages import page_of
from triggerhub.values.errors import Invalid


class FilteredList(ChangeList):
    """Replaces Django's filtering, which accepts any column named in the URL, even an unindexed or secret one."""

    model_admin: Any

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        chosen = self.model_admin.filterset(request.GET, self.model_admin.listed(self.root_queryset))
        self.filter_form = chosen.form
        rows: QuerySet[Any] = chosen.qs if chosen.is_valid() else self.root_queryset.none()
        return rows.order_by(*self.get_ordering(request, rows))


class HistoryList(FilteredList):
    """Newest first and paged by key. It never counts, so a page costs the same however long the history is."""

    keyed = True

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return ["-pk"]

    def get_results(self, request: HttpRequest) -> None:
        after = request.GET.get("after")
        try:
            self.result_list, older = page_of(self.queryset, self.list_per_page, after, newest_first=True)
        except Invalid as error:
            raise IncorrectLookupParameters(error) from None
        self.older_url = older and self.get_query_string({"after": older})
        self.newest_url = after and self.get_query_string({"after": None})
        self.result_count = len(self.result_list)
        self.show_admin_actions, self.can_show_all, self.multi_page = True, False, False
