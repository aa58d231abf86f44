"""The tool declarations that OpenAI's and Anthropic's APIs accept in the middle of a history."""

from collections.abc import Iterator

from transcripts.content.types import Json, JsonObject, Text
from transcripts.formats.common.fields import as_object, as_objects, as_string
from transcripts.formats.common.typed_parts import get_type_name


def iter_added_tools(history: list[Json]) -> Iterator[JsonObject]:
    """Yield the tool definitions in the messages and items of `history`."""
    for entry in as_objects(history):
        if "tools" in entry:
            yield from _get_item_tools(entry)
        elif type(content := entry.get("content")) is list and content:
            if entry.get("role") == "system":
                yield from _get_block_tools(content)
            elif get_type_name(content[0]) == "compaction":
                yield from _get_block_tools(content[0].get("tool_changes"))


def _get_item_tools(item: JsonObject) -> list[JsonObject]:
    name, tools = get_type_name(item), item["tools"]
    if name == "configuration_update":
        return as_objects(as_object(tools).get("add") or as_object(tools).get("replace"))
    return as_objects(tools) if name in ("additional_tools", "tool_search_output") else []


def _get_block_tools(blocks: Json) -> list[JsonObject]:
    additions = (block for block in as_objects(blocks) if block.get("type") == "tool_addition")
    return as_objects([as_object(block.get("tool")).get("definition") for block in additions])


def describe_tool_change(verb: str, tools: list[JsonObject], raw: JsonObject) -> Text:
    """Return a block such as `Tools added: search`, with the `raw` directive as its `extra`."""
    names = (as_string(tool.get("name") or tool.get("server_name") or tool.get("type")) for tool in tools)
    return Text(f"Tools {verb}: {', '.join(filter(None, names)) or 'none'}", extra=dict(raw))
