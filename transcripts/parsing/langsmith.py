"""Joins the messages in the `inputs` and `outputs` of a LangSmith run into one history."""

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_list, as_object, get_unknown_fields


def join_run_messages(run: JsonObject) -> JsonObject:
    """Return `run` with its history under `messages`, or unchanged unless both sides have a message list."""
    inputs, outputs = (as_list(as_object(run.get(side)).get("messages")) for side in ("inputs", "outputs"))
    if not (inputs and outputs) or "messages" in run:
        return run
    # A graph returns its whole state, and a node returns only the messages that it adds.
    is_whole_state = _get_content(inputs[-1]) in map(_get_content, outputs)
    other_fields = {side: get_unknown_fields(run[side], {"messages"}) for side in ("inputs", "outputs")}
    return run | other_fields | {"messages": outputs if is_whole_state else inputs + outputs}


def _get_content(message: Json) -> Json:
    """Return the content of a message object, of a `(role, content)` pair or of a string."""
    if type(message) is dict:
        return as_object(message.get("kwargs") or message.get("data") or message).get("content")
    return message[-1] if type(message) is list and message else message
