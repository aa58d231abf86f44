"""Validation of arguments against a tool's schema, in JSON Schema or Gemini's dialect of it.

The validator receives a rewritten copy without references, so it neither fetches nor recurses. Omitting a rule from
that copy can only make validation more permissive.
"""

import json
import math
from typing import Self

lazy from jsonschema_rs import Draft202012Validator, RegexOptions, ValidationError

from transcripts.analysis.checks.findings import format_excerpt, quote_name
from transcripts.content.text import format_json
from transcripts.content.types import Json, JsonObject

MAX_NODES = 2_000
MAX_DEPTH = 24
MAX_RECURSION = 2

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_BOUNDS = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
}
_COUNTS = {
    "minLength": "have at least {} characters",
    "maxLength": "have at most {} characters",
    "minItems": "have at least {} items",
    "maxItems": "have at most {} items",
    "minProperties": "have at least {} keys",
    "maxProperties": "have at most {} keys",
}
_REQUIREMENTS = _BOUNDS | _COUNTS | {"type": "be of type {}", "enum": "be one of {}", "pattern": "match the pattern {}"}


class ArgumentSchema:
    def __init__(self, rules: JsonObject, declared_keys: frozenset[str] | None) -> None:
        self._rules, self._declared_keys = rules, declared_keys
        self._validator = _compile_validator(rules)

    @classmethod
    def from_parameters(cls, parameters: Json) -> Self | None:
        """Return None if `parameters` cannot be compiled as a schema."""
        if type(parameters) is not dict:
            return None
        try:
            rules = _SchemaRewriter(parameters).rewrite_schema(parameters, 0)
            is_open = not rules.keys().isdisjoint(("additionalProperties", "anyOf", "allOf"))
            return cls(rules, frozenset(rules["properties"]) if "properties" in rules and not is_open else None)
        except ValueError:
            return None

    def find_error(self, arguments: Json) -> str | None:
        """Return the first validation error in `arguments` as a clause, or None."""
        try:
            if self._validator.is_valid(arguments):
                return None
            if type(arguments) is str:
                return "the arguments are not a JSON object"
            return _describe_error(next(self._validator.iter_errors(arguments)), self._rules)
        except ValueError:  # a lone surrogate, which the validator cannot read
            return None

    def find_undeclared_key(self, arguments: Json) -> str | None:
        if self._declared_keys is None or type(arguments) is not dict or self._declared_keys.issuperset(arguments):
            return None
        return next(str(key) for key in arguments if key not in self._declared_keys)


def _compile_validator(rules: JsonObject) -> Draft202012Validator:
    # This engine matches in linear time.
    return Draft202012Validator(rules, pattern_options=RegexOptions(size_limit=200_000))


def _describe_error(error: ValidationError, rules: Json) -> str:
    path = "$" + "".join(f"[{segment}]" if type(segment) is int else f".{segment}" for segment in error.instance_path)
    keyword = str(error.schema_path[-1])
    if keyword == "required":
        key = error.kind.as_dict()["property"]
        return f"the required {quote_name(f'{path}.{key}')} is missing"
    if keyword == "additionalProperties":
        keys = error.kind.as_dict().get("unexpected")
        return f"{quote_name(f'{path}.{keys[0]}' if keys else path)} is not allowed"
    if keyword not in _REQUIREMENTS:
        return f"{quote_name(path)} fits none of its allowed forms"
    for segment in error.schema_path:
        rules = rules[int(segment)] if type(rules) is list else rules[str(segment)]
    expected = " or ".join(rules) if keyword == "type" else format_json(rules)
    return f"{quote_name(path)} must {_REQUIREMENTS[keyword].format(format_excerpt(expected, 80))}"


class _SchemaRewriter:
    def __init__(self, root: JsonObject) -> None:
        self._root, self._remaining_nodes = root, MAX_NODES
        self._reference_stack: list[str] = []

    def rewrite_schema(self, schema: Json, depth: int) -> JsonObject:
        if type(schema) is not dict or depth > MAX_DEPTH or self._remaining_nodes <= 0:
            return {}
        self._remaining_nodes -= 1 + len(schema) // 10
        schema = {_convert_to_camel_case(key): value for key, value in schema.items() if value is not None}
        rules = _build_value_rules(schema) | self._build_object_rules(schema, depth + 1)
        rules |= self._build_composition_rules(schema, depth + 1)
        if "items" in schema and "prefixItems" not in schema:
            rules["items"] = self.rewrite_schema(schema["items"], depth + 1)
        self._remaining_nodes -= (len(rules.get("enum", ())) + len(rules.get("required", ()))) // 10
        return _make_nullable(rules) if schema.get("nullable") is True else rules

    def _build_object_rules(self, schema: JsonObject, depth: int) -> JsonObject:
        rules: JsonObject = {}
        if type(properties := schema.get("properties")) is dict:
            rules["properties"] = {key: self.rewrite_schema(value, depth) for key, value in properties.items()}
            self._remaining_nodes -= len(properties) // 10
        if type(required := schema.get("required")) is list:
            rules["required"] = list(dict.fromkeys(key for key in required if type(key) is str))
        additional = True if "patternProperties" in schema else schema.get("additionalProperties")
        if additional is not None:
            rules["additionalProperties"] = additional is not False and self.rewrite_schema(additional, depth)
            rules.setdefault("properties", {})
        return rules

    def _build_composition_rules(self, schema: JsonObject, depth: int) -> JsonObject:
        rules: JsonObject = {}
        for keyword, options in (("allOf", schema.get("allOf")), ("anyOf", schema.get("anyOf", schema.get("oneOf")))):
            if type(options) is list and options:
                self._remaining_nodes -= len(options) // 10
                rules[keyword] = [self.rewrite_schema(option, depth) for option in options]
        reference = schema.get("$ref", schema.get("ref"))
        if type(reference) is str and self._reference_stack.count(reference) < MAX_RECURSION:
            self._reference_stack.append(reference)
            rules.setdefault("allOf", []).append(self.rewrite_schema(self._resolve_reference(reference), depth))
            self._reference_stack.pop()
        return rules

    def _resolve_reference(self, reference: str) -> Json:
        base_uri, *segments = reference.split("/")
        target: Json = self._root if base_uri == "#" else None
        for segment in segments:
            target = target.get(segment.replace("~1", "/").replace("~0", "~")) if type(target) is dict else None
        return target


def _convert_to_camel_case(key: str) -> str:
    first, *suffixes = key.split("_")
    return first + "".join(map(str.capitalize, suffixes))


def _build_value_rules(schema: JsonObject) -> JsonObject:
    rules: JsonObject = {key: schema[key] for key in _BOUNDS if _is_number(schema.get(key))}
    for key in _COUNTS.keys() & schema.keys():
        # Protobuf serializes these counts as strings.
        if (count := str(schema[key])).isdecimal() and len(count) < 10:
            rules[key] = int(count)
    declared = schema.get("type")
    types = [str(name).lower() for name in (declared if type(declared) is list else [declared])]
    if types and all(name in _TYPES for name in types):
        rules["type"] = list(dict.fromkeys(types))
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if type(values) is list and values:
        # Gemini serializes the members of every enum as strings.
        is_text = "type" not in rules or "string" in types
        rules["enum"] = values if is_text else [_parse_enum_member(value) for value in values]
    if _is_linear_pattern(schema.get("pattern")):
        rules["pattern"] = schema["pattern"]
    return rules


def _is_number(value: Json) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _parse_enum_member(value: Json) -> Json:
    try:
        return json.loads(value) if type(value) is str and len(value) < 30 else value
    except ValueError:
        return value


def _is_linear_pattern(pattern: Json) -> bool:
    if type(pattern) is not str or len(pattern) > 500:
        return False
    try:
        _compile_validator({"pattern": pattern})
    except ValueError:
        return False
    return True


def _make_nullable(rules: JsonObject) -> JsonObject:
    if "anyOf" in rules or "allOf" in rules:
        return {"anyOf": [rules, {"type": ["null"]}]}
    if "type" in rules and "null" not in rules["type"]:
        rules["type"] = [*rules["type"], "null"]
    if "enum" in rules:
        rules["enum"] = [*rules["enum"], None]
    return rules
