"""Messages that OpenInference and OpenLLMetry flatten into attributes such as `llm.input_messages.0.message.role`."""

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_list, as_object, as_objects
from transcripts.formats.otel.spans import decode_attribute

_MAX_PATH_LENGTH = 16


def unflatten_list(attributes: JsonObject, prefix: str) -> list[Json]:
    """Return the list whose members' fields are the attributes named `prefix.INDEX.…`."""
    root: JsonObject = {}
    prefix += "."
    for key in [key for key in attributes if key.startswith(prefix)]:
        *path, name = key.removeprefix(prefix).split(".", _MAX_PATH_LENGTH)
        parent = root
        for step in path:
            if type(parent.get(step)) is not dict:
                parent[step] = {}
            parent = parent[step]
        parent.setdefault(name, attributes[key])
    return as_list(_restore_lists({key: value for key, value in root.items() if key.isdecimal()}))


def list_openinference_messages(attributes: JsonObject, prefix: str) -> list[Json]:
    """Return the messages under `prefix` in the shape of the GenAI conventions' message events."""
    return [_convert_message(message) for message in _unwrap_members(unflatten_list(attributes, prefix), "message")]


def list_openinference_tools(attributes: JsonObject) -> list[Json]:
    tools = _unwrap_members(unflatten_list(attributes, "llm.tools"), "tool")
    return [decode_attribute(tool.get("json_schema")) for tool in tools]


def _restore_lists(value: Json) -> Json:
    if type(value) is not dict:
        return value
    if value and all(key.isdecimal() for key in value):
        return [_restore_lists(value[key]) for key in sorted(value, key=lambda key: (len(key), key))]
    return {key: _restore_lists(item) for key, item in value.items()}


def _unwrap_members(members: Json, key: str) -> list[JsonObject]:
    return [as_object(member.get(key)) for member in as_objects(members)]


def _convert_message(raw: JsonObject) -> JsonObject:
    message = dict(raw)
    calls = _unwrap_members(message.pop("tool_calls", None), "tool_call")
    if "function_call_name" in message:
        name, arguments = message.pop("function_call_name"), message.pop("function_call_arguments_json", None)
        calls.append({"name": name, "arguments": arguments})
    # A `tool_use` part only records the position of a call that is also in `tool_calls`.
    contents = _unwrap_members(message.pop("contents", None), "message_content")
    if parts := [_convert_part(part) for part in contents if not (calls and part.get("type") == "tool_use")]:
        is_text_separate = message.get("content") and not any(part.get("type") == "text" for part in parts)
        message["content"] = [*parts, message["content"]] if is_text_separate else parts
    return message | {"tool_calls": calls} if calls else message


def _convert_part(part: JsonObject) -> JsonObject:
    if part.get("type") != "image":
        return {"type": "text"} | part if "text" in part else part
    image = as_object(part.get("image"))
    return {"type": "uri", "modality": "image", "uri": as_object(image.get("image", image)).get("url")}
