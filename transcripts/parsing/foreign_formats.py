"""Names the likely origin of a file that Turnview does not read, and says how to get a readable one."""

from itertools import islice

from transcripts.content.types import Json

_RECORD = "Run the agent under `turnview record`, or convert the messages to a list of {role, content} objects."
_CONVERT = "Convert the messages to a list of {role, content} objects."
_SEND_TRACES = "Export the trace as OTLP, or run the agent under `turnview record`."

# A file that has all of these keys, at any depth -> its likely format, and a way round. The first match wins.
_SIGNATURES = [
    ({"observations", "traceId"}, "a Langfuse trace", _SEND_TRACES),
    ({"run_type", "inputs"}, "a LangSmith run", _SEND_TRACES),
    ({"op_name", "trace_id"}, "a Weave trace", _SEND_TRACES),
    ({"span_data", "trace_id"}, "an OpenAI Agents SDK trace", _SEND_TRACES),
    ({"span_attributes", "root_span_id"}, "a Braintrust log", _SEND_TRACES),
    ({"uuid", "sessionId", "parts"}, "a Qwen Code session", _RECORD),
    ({"langgraph_node"}, "a stream of LangGraph events", 'Save the final state, or use stream_mode="updates".'),
    ({"toolCallId", "finishReason"}, "an AI SDK stream", "Save the result's `responseMessages` or `steps`."),
    ({"sessionID", "parts"}, "an OpenCode session", _RECORD),
    ({"say", "ts"}, "a Cline or Roo Code task", "Upload the task's api_conversation_history.json."),
    ({"requesterUsername"}, "a GitHub Copilot chat", _CONVERT),
    ({"bubbleId"}, "a Cursor chat", _CONVERT),
    ({"action", "args", "source"}, "an OpenHands trajectory", "Export the run as ATIF."),
    ({"trajectory", "observation", "thought"}, "a SWE-agent trajectory", "Upload its `history` list alone."),
    ({"models_usage", "source"}, "an AutoGen run", _RECORD),
    ({"message_type", "reasoning"}, "a Letta conversation", _RECORD),
    ({"parentId", "toolCallId", "stopReason"}, "a pi or OpenClaw session", _RECORD),
    ({"chat_history", "message"}, "a Cohere chat", _CONVERT),
    ({"from", "value"}, "a ShareGPT data set", _CONVERT),
    ({"prompt", "completion"}, "a data set of prompts and completions", _CONVERT),
    ({"instruction", "output"}, "an Alpaca data set", _CONVERT),
    ({"is_user", "mes"}, "a SillyTavern chat", _CONVERT),
]
_SAMPLE_SIZE = 30
_MAX_DEPTH = 6


def identify_foreign_format(values: list[Json]) -> str | None:
    """Return the likely format of the records `values` with a way round, or None if no signature matches."""
    keys = _collect_keys(values)
    matches = (f"The file looks like {name}. {advice}" for signature, name, advice in _SIGNATURES if signature <= keys)
    return next(matches, None)


def describe_foreign_format(values: list[Json]) -> str:
    return identify_foreign_format(values) or f"The file looks like an application's own log format. {_RECORD}"


def _collect_keys(values: list[Json]) -> set[str]:
    keys: set[str] = set()
    level = values[:_SAMPLE_SIZE]
    for _ in range(_MAX_DEPTH):
        keys.update(key for value in level if type(value) is dict for key in value)
        members = (value.values() if type(value) is dict else value for value in level if type(value) in (dict, list))
        level = [item for items in members for item in islice(items, _SAMPLE_SIZE)]
    return keys
