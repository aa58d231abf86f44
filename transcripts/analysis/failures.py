"""Detection of tool results that report a failure, by an explicit flag or by a framework's convention."""

import ast
import json
import re
import warnings
from typing import Literal

from transcripts.content.text import has_json_prefix
from transcripts.content.types import Json, JsonObject, Text, ToolResult

type FailureEvidence = Literal["explicit", "inferred"]

_FLAG_KEYS = ("isError", "is_error")
_SUCCESS_KEYS = ("success", "ok")
_EXIT_CODE_KEYS = ("exit_code", "exitCode", "ExitCode", "returncode", "return_code", "returnCode")
_HTTP_STATUS_KEYS = ("statusCode", "status_code")
_WRAPPER_KEYS = frozenset({"result", "output", "content", "response"})
_MESSAGE_KEYS = frozenset({"message", "error_message", "errorMessage", "reason", "detail", "details", "errors"})
_ENVELOPE_KEYS = _MESSAGE_KEYS | _WRAPPER_KEYS | {"status", "code", "error", "error_code", "data"}
_PROBLEM_KEYS = frozenset({"type", "title", "instance", "documentation_url"})  # RFC 9457, and GitHub
_HTTP_ERROR_STATUS = re.compile(r"[45][0-9]{2}")
_ERROR_KEYS = frozenset({"errors", "error_message", "errorMessage"})
_ERROR_DETAIL_KEYS = _ERROR_KEYS | {"errorType", "error_type", "error_code", "stackTrace", "requestId"}
_NO_ERROR_TEXTS = frozenset({"0", "none", "null", "nil", "false", "ok", "no error", "success"})
_JSON_HINTS = ("rror", 'ode"', "ode'", "False", "'fail", "false", '"fail', "ERROR", '"FAIL', "Traceback", '"status"')
_FAILED_FETCH_SUFFIXES = ("error", "paywall", "unsafe")
_TRACEBACK_HEADER = "Traceback (most recent call last):"
_SCAN_LENGTH = 4000  # characters read at each end of a text
_TRAILER_LENGTH = 200

_ERROR_PREFIX = re.compile(
    r"""\s*+(?:[❌⚠]\ufe0f?\ ?)?(?:\*\*)?(?:
        (?:Error|ERROR|error|Exception|fatal|panic|Tool\ [Ee]rror|MCP\ error\ -?\d+|Error\ code):(?:\*\*)?+
            (?!\s*+(?:\(?(?:[Nn]one(?:\ \w+)?|null|nil|[Ff]alse)\)?|0|[-+]?\d*\.\d+%?)\s*+(?:\n|$))
      | (?:[a-z_][\w.]{0,80}\.)?[A-Z]\w{1,60}(?:Error|Exception)(?::\s|\(['"])
      | (?:HTTP\ )?Error\ \(?[45]\d\d\)?: | Error\ -\ [^\W\d]
      | Error\ (?!handling|logging|reporting|tracking|monitoring|warning|string|rating)[a-z]{2,20}ing\ [^\n:]{1,200}:\s
      | Failed\ to\ [a-z]++[^\n]{0,200}?:\s
      | Error\ (?:executing|calling|invoking|running|while|when|occurred|in\ (?:tool|call)\b)
      | An\ error\ occurred\ (?:while|when)\ (?:running|executing|calling|invoking|parsing)
      | An\ error\ occurred(?::|\ \(\w++\)\ when) | (?:I\ e|E)ncountered\ (?:an\ )?error\ (?:while\ trying|in\ tool)
      | (?:(?:The\ t|T)ool\ (?:execution|call)|Command|Code\ execution|apply_patch\ verification)\ failed\b
      | Execution\ failed: | Command\ timed\ out\b
      | Unknown\ tool(?:\ name)?: | Tool\ \S{1,100}\ (?:not\ found|does\ not\ exist)\b
      | (?:/[\w/]{1,20}/)?(?:ba|z)?sh:\ [^\n]{1,200}not\ found\s*+\Z
      | E(?:NOENT|ACCES|PERM|EXIST|ISDIR|NOTDIR):\ [a-z ]{1,40},\ [a-z]++\ '
      | (?:cat|ls|cp|mv|rm|mkdir|head|tail):\ [^\n]{1,200}:\ (?:No\ such\ file\ or\ directory|Permission\ denied)\s*+\Z
      | Permission\ denied\.?\s*+\Z | npm\ (?:ERR!|error)\ code\ | error\[E\d{4}\]: | curl:\ \(\d++\)
      | psycopg2?\.errors\.\w++:
      | <(?:tool_use_)?error> | \[(?:ERROR|Error)\]
      | Traceback\ \(most\ recent\ call\ last\):
    )""",
    re.VERBOSE,
)
_RETRY_SUFFIXES = ("Fix the errors and try again.", "Please fix your mistakes.")  # Pydantic AI, LangGraph
EXIT_CODE_LINE = re.compile(
    r"^(?:<returncode>|\[?(?:Exit [Cc]ode:?|exit[ _]?code[:=]|(?:The c|C)ommand (?:finished|completed|exited) with "
    r"(?:exit )?code|Process exited with code) ?)(-?\d{1,10})(?:</returncode>|\.?\]?| \(execution \w+\))\r?$",
    re.MULTILINE,
)
_TRACEBACK_BODY = re.compile(r"(?:\r?\n[ \t].*+)++\n[\w.]++(?::.*+)?\s*+")
_LOG_LINE = re.compile(r"^\[?(?:INFO|DEBUG|WARN(?:ING)?|\d{4}-\d\d-\d\d[ T]\d\d:)", re.MULTILINE)


def has_failed(result: ToolResult) -> bool:
    return detect_failure(result) is not None


def detect_failure(result: ToolResult) -> FailureEvidence | None:
    """Return the evidence that `result` is a failure, or None. An explicit flag, true or false, always decides."""
    if result.is_error is not None:
        return "explicit" if result.is_error else None
    value = get_payload(result)
    if type(value) is dict:
        for key in _FLAG_KEYS:
            if type(flag := value.get(key)) is bool:
                return "explicit" if flag else None
    is_failure = _is_failure_value(value) or (result.tool == "url_context" and _is_failed_fetch(value))
    return "inferred" if is_failure else None


def get_payload(result: ToolResult) -> Json:
    """Return the value or the leading text of `result`, decoded if it is JSON that may report a failure."""
    value = result.value
    if value is None and result.parts and type(part := result.parts[0]) is Text:
        value = part.text
    # The substring tests avoid parsing most strings.
    if type(value) is str and has_json_prefix(value) and any(hint in value for hint in _JSON_HINTS):
        try:
            return _decode_text(value)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            return value
    return value


def _decode_text(text: str) -> Json:
    """Decode JSON, or the `str()` of a dict, which is what Python frameworks send for a tool that returns one."""
    if text.startswith("{'") and len(text) <= _SCAN_LENGTH:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # for an invalid escape sequence
            text = json.dumps(ast.literal_eval(text))
    return json.loads(text)


def _is_failure_value(value: Json) -> bool:
    if type(value) is dict and len(value) == 1 and not _WRAPPER_KEYS.isdisjoint(value):
        [value] = value.values()
    if type(value) is list and len(value) == 1 and type(value[0]) is dict and value[0].get("type") == "text":
        value = value[0].get("text")  # MCP's content
    if type(value) is str:
        return _is_failure_text(value)
    return type(value) is dict and _is_failure_object(value)


def _is_failure_object(fields: JsonObject) -> bool:
    for key in _SUCCESS_KEYS:
        if type(is_success := fields.get(key)) is bool:
            return not is_success
    metadata = fields.get("metadata") if "output" in fields else None  # as Codex's shell tool reports it
    for source in (fields, metadata) if type(metadata) is dict else (fields,):
        for key in _EXIT_CODE_KEYS:
            if type(exit_code := source.get(key)) is int:
                return exit_code != 0
    has_error = _has_error_code(fields) if type(fields.get("error")) is int else _is_error(fields.get("error"))
    return has_error or _has_only_error_fields(fields) or _has_failure_status(fields)


def _has_error_code(fields: JsonObject) -> bool:
    """Return whether the integer under `error` is a code. Beside other data, or small and alone, it is a count."""
    code, keys = fields["error"], {key for key, value in fields.items() if value}
    if not code or not keys <= _ENVELOPE_KEYS | {"msg"}:
        return False
    return code < 0 or 400 <= code < 600 or any(type(fields[key]) is str for key in keys & {*_MESSAGE_KEYS, "msg"})


def _is_error(error: Json) -> bool:
    """Return whether the value of an `error` key reports one. A float is a measurement."""
    if type(error) is dict and error.get("code") in (0, "0"):
        return _is_error(error.get("message"))
    return bool(error) and type(error) is not float and not (type(error) is str and error.lower() in _NO_ERROR_TEXTS)


def _has_only_error_fields(fields: JsonObject) -> bool:
    """Return whether `fields` has an error message and no data. A count of errors is data."""
    if _ERROR_KEYS.isdisjoint(fields):
        return False
    keys = {key for key, value in fields.items() if value}
    return keys <= _ERROR_DETAIL_KEYS and any(type(fields[key]) in (str, list) for key in keys & _ERROR_KEYS)


def _has_failure_status(fields: JsonObject) -> bool:
    """Return whether `status` describes the call. In a record, such as a failed payment, it describes the record."""
    if any(type(code := fields.get(key)) is int and 400 <= code < 600 for key in _HTTP_STATUS_KEYS):
        return fields.keys() <= _ENVELOPE_KEYS | {*_HTTP_STATUS_KEYS, "body", "headers"}
    status = fields.get("status")
    if type(status) in (int, str) and _HTTP_ERROR_STATUS.fullmatch(str(status)):
        return fields.keys() <= _ENVELOPE_KEYS | _PROBLEM_KEYS and not _MESSAGE_KEYS.isdisjoint(fields)
    if type(status) is not str or (status := status.lower()) not in ("error", "failed", "failure"):
        return False
    return fields.keys() <= _ENVELOPE_KEYS or (status == "error" and not _MESSAGE_KEYS.isdisjoint(fields))


def _is_failure_text(text: str) -> bool:
    if (exit_code := _find_exit_code(text)) is not None:
        return exit_code != 0
    if _ERROR_PREFIX.match(text) or text.endswith(_RETRY_SUFFIXES) or _ends_with_traceback(text):
        return not _LOG_LINE.search(text, 0, _SCAN_LENGTH)  # a log that was read successfully
    return False


def _find_exit_code(text: str) -> int | None:
    """Return the exit code that a shell tool reports in the first line or the trailer of `text`."""
    if match := EXIT_CODE_LINE.match(text):
        return int(match[1])
    start = max(len(text) - _TRAILER_LENGTH, 0)
    codes = EXIT_CODE_LINE.findall(text, start) if text.find("ode", start) >= 0 else None
    return int(codes[-1]) if codes else None


def _ends_with_traceback(text: str) -> bool:
    index = text.rfind(_TRACEBACK_HEADER, -_SCAN_LENGTH)
    return index >= 0 and bool(_TRACEBACK_BODY.fullmatch(text, index + len(_TRACEBACK_HEADER)))


def _is_failed_fetch(value: Json) -> bool:
    pages = value if type(value) is list else [value]
    statuses = (page.get("status") if type(page) is dict else None for page in pages)
    failures = [type(status) is str and status.lower().endswith(_FAILED_FETCH_SUFFIXES) for status in statuses]
    return bool(failures) and all(failures)
