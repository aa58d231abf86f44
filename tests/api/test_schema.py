import re
from pathlib import Path

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from tests.client import fetch_response

DOCS = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
PLACEHOLDERS = {"public_id": "ID", "position": "POSITION", "kind": "KIND", "id": "N", "index": "INDEX"}


@pytest.fixture
def schema(client, db):
    GENERATOR_STATS.reset()
    return client.get("/api/schema/", headers={"Accept": "application/json"}).json()


def get_operations(schema):
    return {
        f"{method.upper()} {path.removeprefix('/api/v1/').format(**PLACEHOLDERS)}": operation
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    }


def get_query_names(operation):
    return {item["name"] for item in operation.get("parameters", []) if item["in"] == "query"}


def test_the_schema_is_valid_and_made_without_a_warning(schema):
    validate_schema(schema)
    assert not GENERATOR_STATS


def test_every_operation_has_an_error_response_and_optional_authentication(schema):
    assert all("4XX" in item["responses"] and {} in item["security"] for item in get_operations(schema).values())


def test_calls_do_not_offer_the_filters_of_blocks(schema):
    assert get_query_names(get_operations(schema)["GET transcripts/ID/calls/"]) == {"name", "status", "page_size"}


def test_an_export_may_be_a_json_object(schema):
    content = get_operations(schema)["GET transcripts/ID/export/KIND/"]["responses"]["200"]["content"]
    assert content["application/json"]["schema"]["type"] == "object"


def test_the_docs_name_every_endpoint_and_parameter(schema):
    assert set(re.findall(r"`((?:GET|POST|PATCH|DELETE) [^/\s]\S*)`", DOCS)) == set(get_operations(schema))
    assert {
        name for item in get_operations(schema).values() for name in get_query_names(item) if f"`{name}`" not in DOCS
    } == set()


def test_the_docs_page_loads_nothing_from_another_host(db):
    assert not re.search(r'(src|href)="(https?:)?//', fetch_response("/api/docs/").text)
