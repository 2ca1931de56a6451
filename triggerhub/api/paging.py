from typing import Any

from django.db.models import QuerySet
from rest_framework.pagination import BasePagination
from rest_framework.request import Request

from triggerhub.ledger.pages import Page, page_of
from triggerhub.values.errors import Invalid

DEFAULT_LIMIT, MAX_LIMIT = 100, 1000


class Pages(BasePagination):
    def page(self, rows: QuerySet[Any], request: Request, newest_first: bool) -> Page:
        limit = request.query_params.get("limit") or str(DEFAULT_LIMIT)
        if not (limit.isascii() and limit.isdecimal() and len(limit) < 10 and int(limit)):
            raise Invalid({"limit": f"must be a number from 1 to {MAX_LIMIT}"})
        return page_of(rows, min(int(limit), MAX_LIMIT), request.query_params.get("after"), newest_first)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {
            "results": schema,
            "next": {"type": ["string", "null"], "description": "`after` for the next page."},
        }
        return {"type": "object", "required": list(properties), "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT}
        return [
            {"name": name, "in": "query", "schema": schema}
            for name, schema in (("limit", limit), ("after", {"type": "string"}))
        ]
