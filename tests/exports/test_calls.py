import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from transcripts.content.types import Media, Message, Text, ToolCall, ToolResult, Transcript
from transcripts.exports.calls import export_calls_csv


def export_rows(*messages):
    data = "".join(export_calls_csv(Transcript("turnview", list(messages)))).encode()
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def export_row(*blocks):
    (row,) = export_rows(Message("model", list(blocks)))
    return row


def test_a_row_holds_a_call_and_its_result():
    time, prompt = datetime(2026, 1, 1, tzinfo=UTC), Message("user", [Text(text="go")])
    call = Message("model", [ToolCall(id="a", name="get", arguments={"q": "é"})], time=time)
    result = Message(
        "tool", [ToolResult(call_id="a", value="né\r\n", is_error=True)], time=time + timedelta(seconds=1.5)
    )
    (row,) = export_rows(prompt, prompt, call, result)
    assert list(row.values()) == ["2", "2", "0", "get", "function", "a", "error", "1.5", '{"q": "é"}', "né\r\n", "5"]


def test_a_call_without_a_result_has_empty_cells():
    row = export_row(ToolCall(name="get"))
    assert (row["status"], row["result"], row["result_bytes"]) == ("pending", "", "")


def test_every_result_is_untruncated_with_media_as_labels():
    parts = [Text(text="x" * 70_000), Media(kind="image", mime_type="image/png")]
    row = export_row(ToolCall(id="a"), ToolResult(call_id="a", parts=parts), ToolResult(call_id="a", value=[1]))
    assert row["result"] + row["result_2"] + row["result_3"] == "x" * 70_000 + "\n[image image/png]\n\n[1]"


@pytest.mark.parametrize("text", ["=SUM(A1)", "+1", "-1", "@a", " =1", "\t1", "＝1", "'a"])
def test_a_formula_stays_text(text):
    row = export_row(ToolCall(id=text, name=text, tool=text, arguments=text), ToolResult(call_id=text, value=text))
    assert {row[column] for column in ("id", "tool", "kind", "arguments", "result")} == {f"'{text}"}


@pytest.mark.parametrize("text", ["007", "1e5", "9007199254740993", "2026-01-05", "MAR1", "true", "$5", "#N/A"])
def test_an_id_or_name_is_not_read_as_a_number_or_date(text):
    row = export_row(ToolCall(id=text, name=text))
    assert row["id"] == row["tool"] == f"'{text}"


def test_unencodable_characters_are_marked():
    assert export_row(ToolCall(arguments="a\0\udcb2"))["arguments"] == "a␀\ufffd"


def test_a_value_too_long_for_a_cell_continues_in_additional_columns():
    value = "x" * 32_000 + "=tail"
    blocks = [ToolCall(id="a", name="f"), ToolResult(call_id="a", value=value)]
    (cells,) = export_rows(Message("model", blocks))
    assert (cells["result"], cells["result_2"]) == ("x" * 32_000, "'=tail")
