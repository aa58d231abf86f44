"""Lists are `{next, results}`. There is no total count, so the cost of a page is independent of the list's length."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from viewer.api.parameters import QueryParameters

DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000


class PageParameters(QueryParameters):
    page_size = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, default=DEFAULT_PAGE_SIZE)
    cursor = serializers.IntegerField(min_value=0, max_value=2**62, default=0)


class KeysetPagination(BasePagination):
    """The cursor is the last primary key returned if rows are ordered by key, and an offset otherwise."""

    next: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        size, cursor = _parse_size_and_cursor(request)
        if not (lookup := _get_key_lookup(queryset)):
            return self._build_page(queryset[cursor : cursor + size + 1], size, request, lambda row: cursor + size)
        rows = queryset.filter(**{lookup: cursor}) if cursor else queryset
        return self._build_page(rows[: size + 1], size, request, lambda row: row.pk)

    def paginate_keys(self, get_keys: Callable[[int, int], Iterable[int]], request: Request) -> list[int]:
        """Return a page of keys from `get_keys(cursor, limit)`, where `cursor` is the last key returned, or 0."""
        size, cursor = _parse_size_and_cursor(request)
        return self._build_page(get_keys(cursor, size + 1), size, request, lambda key: key)

    def _build_page[T](
        self, items: Iterable[T], size: int, request: Request, get_cursor: Callable[[T], int]
    ) -> list[T]:
        if len(rows := list(items)) > size:
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", get_cursor(rows[size - 1]))
        return rows[:size]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next, "results": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "nullable": True, "description": "The next page's address."}
        return {"type": "object", "required": ["next", "results"], "properties": {"next": link, "results": schema}}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        size = {"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE, "default": DEFAULT_PAGE_SIZE}
        return [{"name": "page_size", "in": "query", "schema": size}]


def _parse_size_and_cursor(request: Request) -> tuple[int, int]:
    values = PageParameters.parse_request(request)
    return values["page_size"], values["cursor"]


def _get_key_lookup(rows: Any) -> str | None:
    if not isinstance(rows, QuerySet):
        return None
    ordering = list(rows.query.order_by or rows.model._meta.ordering or ())
    return "pk__gt" if ordering == ["pk"] else "pk__lt" if ordering == ["-pk"] else None
