import pytest
from hypothesis import given

from tests.strategies import json_objects, quick_settings
from transcripts.content.serialization.structs import unwrap_struct, wrap_struct


def build_struct(**values):
    return {"fields": [{"name": name, "value": value} for name, value in values.items()]}


def test_every_kind_of_value_unwraps():
    wrapped = build_struct(a={"null_value": 0}, b={"boolValue": False}, c={"listValue": {}}, d={"structValue": {}})
    assert unwrap_struct(wrapped) == {"a": None, "b": False, "c": [], "d": {}}


@pytest.mark.parametrize(
    "user_data",
    [
        {"fields": []},
        {"fields": ["name", "age"]},
        build_struct(a="plain"),
        build_struct(a={"stringValue": 1}),
        build_struct(a={"stringValue": "x"}) | {"table": "t"},
        {"fields": build_struct(a={"stringValue": "x"})["fields"] * 2},
    ],
)
def test_data_that_only_resembles_a_struct_is_unchanged(user_data):
    assert unwrap_struct(user_data) is user_data


@quick_settings
@given(json_objects)
def test_any_object_round_trips_in_key_order(plain):
    assert list(unwrap_struct(wrap_struct(plain)).items()) == list(plain.items())
