"""Loads the YAML of a VCR cassette as JSON. No tag runs code, and aliases and nesting are bounded."""

import base64

import yaml

from transcripts.content.nesting import MAX_DEPTH
from transcripts.content.types import Json
from transcripts.parsing.files import LimitExceededError, NestingTooDeepError, UnreadableFileError
from transcripts.parsing.literals import convert_to_json

_MAX_ALIAS_EXPANSION = 20  # times the file's length


class _CassetteLoader(yaml.CSafeLoader):
    """Reads a value with a language-specific tag as plain data, and binary data in the spelling of Ruby's VCR."""

    def construct_untagged(self, node: yaml.Node) -> Json:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        return self.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value

    def construct_binary(self, node: yaml.ScalarNode) -> Json:
        return {"base64_string": base64.b64encode(self.construct_yaml_binary(node)).decode()}


_CassetteLoader.add_multi_constructor("", lambda loader, _, node: loader.construct_untagged(node))
_CassetteLoader.add_constructor("tag:yaml.org,2002:timestamp", _CassetteLoader.construct_untagged)
_CassetteLoader.add_constructor("tag:yaml.org,2002:binary", _CassetteLoader.construct_binary)
_CassetteLoader.add_constructor("!binary", _CassetteLoader.construct_binary)


def load_cassette(text: str) -> Json:
    try:
        _validate_expansion(text)
        return convert_to_json(yaml.load(text, _CassetteLoader))
    except RecursionError:
        raise NestingTooDeepError from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        location = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        raise UnreadableFileError(f"The cassette's YAML is not valid{location}: {cause}.") from error


def _validate_expansion(text: str) -> None:
    """Measure the document from its events, since libyaml builds nodes recursively and aliases multiply them."""
    size, max_size = 0, _MAX_ALIAS_EXPANSION * len(text)
    sizes_by_anchor: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # the anchor of each, and `size` at its start
    for event in yaml.parse(text, _CassetteLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes_by_anchor[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, size))
            sizes_by_anchor[event.anchor] = max_size  # an alias inside its own anchor never ends
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes_by_anchor[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += sizes_by_anchor.get(event.anchor, 0)
        if len(open_collections) > MAX_DEPTH:
            raise NestingTooDeepError
        if size > max_size:
            raise LimitExceededError(
                f"The YAML's aliases expand it to more than {_MAX_ALIAS_EXPANSION} times its size."
            )
