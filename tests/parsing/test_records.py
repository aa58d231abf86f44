import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.formats.uploads import get_file_error
from tests.strategies import quick_settings
from transcripts.parsing.files import NotATranscriptError, UnreadableFileError
from transcripts.parsing.records import decode_records, split_records

A, B = {"a": [1]}, {"b": "x\u2028y"}
ONE, TWO = json.dumps(A), json.dumps(B, ensure_ascii=False)
PRETTY = json.dumps(A, indent=2)


def split_values(text, split=split_records):
    locations = []
    return [record.value for record in split(text, lambda location, _: locations.append(location))], locations


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{TWO}\n",
        f"{ONE}\r\n\r\n{TWO}",
        f"{PRETTY}{TWO}",
        f"{ONE}\n\ufeff{TWO}",
        f"```jsonl\n{ONE}\n{TWO}\n```\n",
        f"```json {ONE} {TWO}```",
        f": ping\n\nevent: x\nid: 1\ndata: {ONE}\r\n\r\ndata:{TWO}\n\nevent: done\ndata: [DONE]\n",
        f'data: {{"a":\ndata: [1]}}\n\ndata: {TWO}',
        f"data: {PRETTY}\n\n{TWO}",
        json.dumps(f"{ONE}\n{TWO}"),
        f"{json.dumps(ONE)}\n{json.dumps(TWO)}",
    ],
)
def test_every_framing_gives_the_same_values(text):
    assert split_values(text) == ([A, B], [])


def test_records_have_line_locations_unless_alone():
    assert [record.location for record in split_records(f"\n{PRETTY}\n{TWO}", pytest.fail)] == ["line 2", "line 7"]
    assert [record.location for record in split_records(PRETTY, pytest.fail)] == [""]


@pytest.mark.parametrize(
    ("text", "location"),
    [
        (f'{ONE}\n{TWO}\n{{"c": "ha', "line 3"),
        (f'{ONE}\n{{"c":\n{TWO}', "line 2"),
        (f"{ONE}\nTraceback\n{TWO}", "line 2"),
        (f'{{"c": "ha\n{ONE}\n{TWO}', "line 1"),
        (f'lf"}}\n{ONE}\n{TWO}', "line 1"),
        (f'data: {ONE}\n\ndata: {{"c\n\ndata: {TWO}', "line 3"),
        (f'{PRETTY}\n{{\n  "c": [\n    {ONE}\n{TWO}', "line 6"),
    ],
)
def test_only_the_invalid_record_is_skipped(text, location):
    assert split_values(text) == ([A, B], [location])


@pytest.mark.parametrize(
    ("text", "location"),
    [
        (f"[\n{ONE},\n{TWO},\n]", "line [34], column"),
        (f"[\n{ONE}\n{TWO}\n]", "line 3, column 1"),
        (f"[{ONE},\n{TWO}", "line 2, column"),
        (f'{{"contents": [\n{ONE}\n', "line 3, column 1"),
        (f"{PRETTY}\n}}", "line 6, column 1"),
    ],
)
def test_an_invalid_document_is_rejected_without_recovery(text, location):
    with pytest.raises(UnreadableFileError, match=location) as raised:
        split_values(text)
    assert raised.type is not NotATranscriptError


def test_two_hundred_levels_are_the_limit():
    assert "200 levels" not in get_file_error("[" * 200 + "1" + "]" * 200).message
    for text in ("[" * 201 + "]" * 201, f"{ONE}\n" + '{"a":' * 201 + "1" + "}" * 201, "[" * 100_000):
        assert "200 levels" in get_file_error(text).message


def test_an_enormous_integer_is_kept_as_its_digits():
    assert split_values(f"[1, {'9' * 5000}]") == ([[1, "9" * 5000]], ["line 1"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_encodings_are_read(encoding):
    assert split_values('["é"]'.encode(encoding), decode_records) == ([["é"]], [])


def test_a_log_may_end_inside_a_character():
    assert split_values(f'{ONE}\n{ONE}\n{{"a": "é'.encode()[:-1], decode_records) == ([A, A], ["line 3"])


def test_a_line_truncated_inside_a_character_affects_no_other():
    values, locations = split_values(f'{ONE}\n{{"a": "é'.encode()[:-1] + f"\n{TWO}\n".encode(), decode_records)
    assert (values, set(locations)) == ([A, B], {"line 2"})


def test_another_encoding_is_rejected_with_its_line():
    with pytest.raises(UnreadableFileError, match="Line 2 is not valid UTF-8"):
        split_values('[\n"café"]'.encode("cp1252"), decode_records)


_NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)


@quick_settings
@given(values=st.lists(_NUMBERS | st.text(st.characters()).map(json.dumps), max_size=4))
@example(values=["NaN", "-Infinity", "1e400", '"\\ud83d"'])
@example(values=['{"a": 1, "b": -0.0, "a": 18446744073709551617}'])
def test_a_document_is_decoded_as_json_loads_decodes_it(values):
    text = f"[{', '.join(values)}]"
    assert ascii(split_values(text.encode(), decode_records)) == ascii(([json.loads(text)], []))
