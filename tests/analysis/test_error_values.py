import pytest

from transcripts.analysis.failures import has_failed
from transcripts.content.types import ToolResult


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"error": 2}, False),
        ({"info": 900, "warning": 12, "error": 450}, False),
        ({"error": 0, "message": "done"}, False),
        ({"error": 404}, True),
        ({"error": -1}, True),
        ({"error": 6, "message": "No such artist"}, True),
        (r"{'error': 'no match for \d'}", True),
    ],
)
def test_an_error_field_is_a_failure_unless_it_is_a_count(value, expected, recwarn):
    assert has_failed(ToolResult(call_id="a", value=value)) is expected
    assert not recwarn


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ENOENT: no such file or directory, open 'a.txt'", True),
        ("ENOENT: the path does not exist\nEACCES: access is denied", False),
        ("cat: a.txt: No such file or directory\n", True),
        ("cat: a.txt: No such file or directory\nThe text of b.txt", False),
        ("Permission denied", True),
        ("Permission denied errors have three causes.", False),
        ("npm ERR! code E404", True),
        ("error[E0425]: cannot find value `x`", True),
        ("curl: (7) Failed to connect", True),
        ("psycopg.errors.UndefinedTable: no relation", True),
    ],
)
def test_the_error_message_of_a_common_program_is_a_failure(text, expected):
    assert has_failed(ToolResult(call_id="a", value=text)) is expected
