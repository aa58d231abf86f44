import pytest

from tests.builders import build_result, build_tool_exchange, build_transcript
from transcripts.analysis.failure_patterns import get_failure_pattern, mask_variables
from transcripts.analysis.failures import detect_failure
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import ToolResult

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n    run()\nKeyError: 17\n'


@pytest.mark.parametrize(
    "value",
    [
        "Error: no such order",
        "Error executing tool search: timeout",
        "requests.exceptions.ConnectionError: refused",
        "An error occurred while running the tool. Please try again.",
        "MCP error -32602: invalid params",
        "Unknown tool name: 'x'\n\nFix the errors and try again.",
        TRACEBACK,
        f"loading\n{TRACEBACK}",
        "Exit code: 2\nOutput:\nno match",
        "<returncode>1</returncode>\n<output>no match</output>",
        "Output: no match\nError: (none)\nExit Code: 127\nSignal: 0",
        "no match\n[Command finished with exit code 1]",
        {"result": "Error: no such order"},
        {"status": "error", "error_message": "unknown city", "city": "X"},
        '{"status": "failed", "reason": "busy"}',
        '{"success": false}',
        "{'status': 'error', 'message': 'busy'}",
        "ValueError('unknown city')",
        "Error reading file: denied",
        "Failed to fetch https://example.com: 404",
        "**Error:** no such order",
        "HTTP Error 404: Not Found",
        "Tool 'search' not found.",
        "bash: rg: command not found",
        '{"output": "", "metadata": {"exit_code": 1}}',
        {"errors": [{"message": "no such field"}], "data": None},
        {"statusCode": 500, "body": "busy"},
        [{"type": "text", "text": "Error: no such order"}],
        '{"stdout": "", "returncode": 1}',
    ],
)
def test_a_framework_convention_is_an_inferred_failure(value):
    assert detect_failure(build_result("a", value)) == "inferred"


@pytest.mark.parametrize(
    "value",
    [
        "Errors: 0",
        "Error: 0.03",
        "Error handling\n==============",
        "3 tests passed\nError: is the prefix of failures",
        "ERROR: disk full\nINFO: recovered",
        f"2027-01-01 10:00:00 crashed\n{TRACEBACK}",
        f"A tutorial\n{TRACEBACK}\nThe page then explains\nthis traceback.",
        "Exit code: 0\nOutput:\nError: an old line\nExit code: 1",
        "The job ended with exit code 1",
        {"payment_id": "p1", "status": "failed"},
        {"error": 0.25},
        {"error": "none"},
        {"error": {"code": 0, "message": "ok"}},
        {"exit_code": 0, "error": "warning: deprecated"},
        {"errors": 3},
        {"url": "https://example.com", "status_code": 404},
        "{'error': None}",
        "**Error:** none",
        "Error reporting level: high",
        "Failed to deliver is the usual status.",
        {"isError": False, "content": "Error: an old line"},
        {"exit_code": 0, "status": "error"},
    ],
)
def test_ordinary_output_is_no_failure(value):
    assert detect_failure(build_result("a", value)) is None


@pytest.mark.parametrize(
    ("is_error", "expected"), [(None, ("error", True)), (True, ("error", False)), (False, ("ok", False))]
)
def test_an_explicit_flag_decides(is_error, expected):
    link = pair_calls(build_transcript(*build_tool_exchange("a", value={"error": "x"}, is_error=is_error))).calls[0]
    assert (link.status, link.is_failure_inferred) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("flight AB123 is full on 2027-05-13.", "flight <id> is full on <date>."),
        ("total is 305.50, but paid 1,255", "total is <number>, but paid <number>"),
        ("cannot read /srv/app/a.py or src/b.ts: read/write denied", "cannot read <path> or <path>: read/write denied"),
        (r"C:\data\x is locked by ada@example.com", "<path> is locked by <id>"),
        ("no 123e4567-e89b-12d3-a456-426614174000 in card_51", "no <id> in <id>"),
        ("GET https://example.com/a?b=1 took 30s", "GET <url> took <number>"),
    ],
)
def test_variable_values_are_masked(message, expected):
    assert mask_variables(message) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (TRACEBACK, "KeyError: <number>"),
        ("Exit code: 1\nWall time: 2 seconds\nOutput:\nno such target\nmore", "no such target"),
        ('{"error": {"code": 7, "message": "order 12 is closed"}}', "order <number> is closed"),
        (None, ""),
    ],
)
def test_the_pattern_is_the_line_that_names_the_cause(value, expected):
    assert get_failure_pattern(build_result("a", value)) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"title": "Not Found", "status": 404, "detail": "No order A-1"}, "inferred"),
        ('{"message": "Bad credentials", "status": "401"}', "inferred"),
        ({"url": "https://shop.example/old", "status": 404, "message": "Broken link"}, None),
    ],
)
def test_an_http_error_body_is_a_failure_and_a_record_with_a_status_is_not(value, expected):
    assert detect_failure(ToolResult(value=value)) == expected
