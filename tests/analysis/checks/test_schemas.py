import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transcripts.analysis.checks.schemas import ArgumentSchema


def find_error(schema, value, **root):
    return ArgumentSchema.from_parameters({"type": "object", "properties": {"x": schema}, **root}).find_error(
        {"x": value}
    )


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ({"required": ["id"]}, {}, "the required `$.x.id` is missing"),
        ({"type": "ARRAY", "items": {"type": "STRING"}}, ["a", 1], "`$.x[1]` must be of type string"),
        ({"enum": ["a", "b"]}, "c", 'must be one of ["a", "b"]'),
        ({"maximum": 5}, 6, "must be at most 5"),
        ({"min_items": "2"}, [1], "must have at least 2 items"),
        ({"pattern": "^a+$"}, "b", "must match the pattern"),
        ({"additionalProperties": False}, {"y": 1}, "`$.x.y` is not allowed"),
        ({"any_of": [{"type": "string"}, {"type": "null"}]}, 1, "fits none of its allowed forms"),
        ({"$ref": "#/$defs/count"}, "1", "must be of type integer"),
        ({"pattern": "^(a+)+$"}, "a" * 5000 + "!", "must match the pattern"),
    ],
)
def test_a_validation_error_is_described(schema, value, expected):
    assert expected in find_error(schema, value, **{"$defs": {"count": {"type": "integer"}}})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "integer"}, 3.0),
        ({"type": "STRING", "enum": ["a"], "nullable": True}, None),
        ({"type": "INTEGER", "enum": ["1", "2"]}, 2),
        ({"type": "TYPE_UNSPECIFIED", "format": "email", "enum": None, "propertyOrdering": ["a"]}, "x"),
        ({"type": "string", "required": True, "minimum": "low", "pattern": "("}, "x"),
        ({"pattern": "^(?!x)"}, "x"),
        ({"oneOf": [{"format": "date"}, {"format": "time"}]}, "12:00"),
        ({"patternProperties": {"^y": {}}, "additionalProperties": False}, {"y": 1}),
        ({"$ref": "elsewhere.json#/thing"}, 1),
        ({"anyOf": [{"$ref": "#/properties/x"}] * 3}, 1),
        ({"type": "string", "minLength": 1}, "\ud800"),
    ],
)
def test_valid_values_and_unsupported_rules_pass(schema, value):
    assert find_error(schema, value) is None


def test_a_recursive_schema_does_not_exhaust_the_node_limit():
    tree = {"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}, "size": {"type": "integer"}}}
    assert "`$.right.size`" in ArgumentSchema.from_parameters(tree).find_error({"right": {"size": "big"}})


def test_unparsed_arguments_are_an_error():
    assert (
        ArgumentSchema.from_parameters({"type": "object"}).find_error('{"a": ') == "the arguments are not a JSON object"
    )


TOKENS = st.sampled_from(
    [
        *("type", "properties", "items", "required", "enum", "const", "anyOf", "allOf", "$ref", "nullable", "#", "0"),
        *("minimum", "maxItems", "pattern", "additionalProperties", "object", "integer", "", "\ud800", "²", "a/b"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TOKENS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TOKENS, inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(TOKENS, VALUES, max_size=4), VALUES)
def test_any_schema_and_arguments_give_a_message_or_none(parameters, arguments):
    schema = ArgumentSchema.from_parameters(parameters)
    assert schema is None or schema.find_error(arguments) != ""
