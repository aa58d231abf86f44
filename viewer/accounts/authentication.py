"""Bearer token support for DRF and the OpenAPI schema."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from viewer.accounts.middleware import get_bearer_token


class BearerAuthentication(BaseAuthentication):
    """Accepts the user set by `TeamMiddleware`. Browsers never send a token implicitly, so CSRF does not apply."""

    def authenticate(self, request: Request) -> tuple[Any, None] | None:
        return None if get_bearer_token(request) is None else (request._request.user, None)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API token or a link's token, in team mode."}
