"""Refuses unknown query parameters and body fields by name. Ignoring a misspelled filter gives a wrong answer."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rest_framework import generics, serializers
from rest_framework.request import Request

from viewer.api.pagination import PageParameters
from viewer.api.parameters import QueryParameters, reject_unknown_names


class StrictView(generics.GenericAPIView[Any]):
    """Takes the parameters that `query_parameters` names for the action. A list also takes filters and paging."""

    query_parameters: ClassVar[Mapping[str, type[QueryParameters]]] = {}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.query_params and request.method != "OPTIONS" and (action := getattr(self, "action", "list")):
            reject_unknown_names(request.query_params, self._get_parameter_names(action))

    def _get_parameter_names(self, action: str) -> list[str]:
        names = self.query_parameters[action].get_names() if action in self.query_parameters else []
        if action == "list" and (filterset := getattr(self, "filterset_class", None)):
            names += filterset.base_filters
        return names + PageParameters.get_names() if action == "list" and self.pagination_class else names


class StrictFieldsMixin(serializers.Serializer[Any]):
    """Read-only fields are accepted and ignored, so that a client can send back what it fetched."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            names = [name for name in data if name not in self.fields and name != "csrfmiddlewaretoken"]
            try:
                reject_unknown_names(names, [name for name, field in self.fields.items() if not field.read_only])
            except serializers.ValidationError as error:
                raise serializers.ValidationError(serializers.as_serializer_error(error)) from None
        return super().to_internal_value(data)
