"""Adds the error response and optional authentication to every operation in the OpenAPI schema."""

from typing import Any

_ERROR_RESPONSE = {
    "description": "A refusal.",
    "content": {
        "application/json": {
            "schema": {"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}}
        }
    },
}


def add_common_definitions(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"]["4XX"] = _ERROR_RESPONSE
            operation["security"].append({})  # local mode requires no authentication
    return result
