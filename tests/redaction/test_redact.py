import copy
import json

import pytest

from tests.redaction.samples import GOOGLE_KEY, RANDOM, build_transcript, redact_text, redact_value
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Annotation, Blob, Media, Message, Text, Thought, ToolCall, ToolResult, Transcript
from transcripts.redaction import RedactionMatch, redact_transcript


def build_model_transcript(*blocks):
    return Transcript("turnview", [Message("model", list(blocks))])


def test_each_distinct_value_has_one_placeholder_and_one_match():
    redacted = redact_transcript(build_transcript("hello", "ann@a.org, bob@a.org", "Ann@A.org", tags=["cy@a.org"]))
    assert redacted.matches == [
        RedactionMatch("email", "[EMAIL_1]", "ann@a.org", 2, 1),
        RedactionMatch("email", "[EMAIL_2]", "bob@a.org", 1, 1),
        RedactionMatch("email", "[EMAIL_3]", "cy@a.org", 1, None),
    ]


def test_a_value_found_by_its_context_is_replaced_everywhere():
    assert redact_text("I typed hunter2x.\nPASSWORD=hunter2x") == "I typed [SECRET_1].\nPASSWORD=[SECRET_1]"


def test_a_user_name_is_replaced_as_a_whole_word():
    assert redact_text("/home/alice: alice, malice") == "/home/[USER_1]: [USER_1], malice"


def test_a_common_user_name_is_replaced_only_in_its_path():
    assert redact_text("/home/user/a for the user") == "/home/[USER_1]/a for the user"


def test_a_dashed_path_shares_the_placeholder_of_its_user():
    assert redact_text("/Users/ann.lee/a -Users-ann-lee-a") == "/Users/[USER_1]/a -Users-[USER_1]-a"


def test_terms_are_literal_and_match_in_any_case_over_lines():
    assert redact_text("CAFÉ (a.b), café\n(A.B), café (axb)", "Café (a.b)", " ") == "[TERM_1], [TERM_1], café (axb)"


def test_a_secret_that_overlaps_a_term_is_fully_replaced():
    assert redact_text(f"my {GOOGLE_KEY}", "my ai") == "[TERM_1][KEY_1]"


def test_a_backslash_does_not_hide_a_term():
    assert "om" not in redact_text("CORP\\tom", "tom")


def test_color_codes_do_not_hide_a_secret():
    text = f"\x1b[1m{GOOGLE_KEY[:6]}\x1b[31m{GOOGLE_KEY[6:]}\x1b[0m!"
    assert redact_text(text, "31") == "\x1b[1m[KEY_1]\x1b[0m!"


def test_json_in_a_string_keeps_its_layout_and_stays_valid():
    text = '{\n "id":  88412, "ok": true, "to": "hi\\nann@a.org", "n": 1.0}'
    assert redact_value(text, "8841", "true") == '{\n "id":  "[TERM_1]2", "ok": true, "to": "hi\\n[EMAIL_1]", "n": 1.0}'


def test_a_short_password_is_replaced_in_nested_json():
    redacted = redact_value(json.dumps({"body": json.dumps({"password": "abc"})}))
    assert json.loads(json.loads(redacted)["body"]) == {"password": "[SECRET_1]"}


def test_keys_that_become_equal_both_stay():
    assert list(redact_value({"Acme": 1, "ACME": 2}, "acme").values()) == [1, 2]


def test_redacting_again_gives_new_values_new_placeholders():
    assert redact_text("[EMAIL_1] ann@a.org PASSWORD=[SECRET_1]") == "[EMAIL_1] [EMAIL_2] PASSWORD=[SECRET_1]"


@pytest.mark.parametrize("ending", ["…", "...", ""])
def test_a_truncated_secret_in_a_title_is_replaced(ending):
    transcript = build_transcript(f"use {GOOGLE_KEY}", title=f"use {GOOGLE_KEY[:15]}{ending}")
    assert redact_transcript(transcript).transcript.title == f"use [KEY_1]{ending}"


def test_calls_stay_paired():
    ids = ["ann@a.org", "bob@a.org"]
    transcript = build_model_transcript(
        *(ToolCall(id=id, name="acme") for id in ids), *(ToolResult(call_id=id) for id in reversed(ids))
    )
    assert pair_calls(redact_transcript(transcript, terms=["acme"]).transcript).call_by_result == {2: 1, 3: 0}


def test_terms_do_not_alter_structural_fields():
    blocks = [
        Media(kind="document", mime_type="text/plain; charset=utf-8"),
        ToolCall(tool="url_context", signature="ABuserCD"),
        Text(text="a", annotations=[Annotation("url", 0, 1, {"url": "b"})]),
    ]
    transcript = Transcript("turnview", [Message("user", blocks, mark="context")])
    assert (
        redact_transcript(transcript, terms=["user", "text", "url", "document", "view", "1"]).transcript == transcript
    )


def test_a_text_document_is_redacted_and_its_other_bytes_stay():
    document = Media(kind="document", mime_type="text/csv", blob=Blob.from_bytes(b"caf\xe9,ann@a.org\n"))
    redacted = redact_transcript(build_model_transcript(document))
    assert redacted.transcript.blocks[0].blob == Blob.from_bytes(b"caf\xe9,[EMAIL_1]\n")
    assert redacted.warnings == []


def test_omitting_media_keeps_their_blocks():
    image = Media(kind="image", blob=Blob.from_bytes(b"pixels"), name="a.png")
    transcript = build_model_transcript(ToolResult(parts=[image]), Media(kind="audio", undecodable="??", uri="data:,x"))
    before = copy.deepcopy(transcript)
    redacted = redact_transcript(transcript, keep_media=False)
    assert redacted.transcript.blocks == [ToolResult(parts=[Media(kind="image", name="a.png")]), Media(kind="audio")]
    assert (redacted.warnings, transcript) == ([], before)


def test_unscanned_content_is_reported():
    image = Media(kind="image", blob=Blob.from_bytes(b"pixels"))
    unloaded = Media(kind="document", mime_type="text/plain", blob=Blob("digest", 3))
    thought = Thought(signature="c2ln", extra={"encrypted_content": "gAAA"})
    warnings = redact_transcript(
        build_model_transcript(image, image, unloaded, thought, ToolResult(value=RANDOM * 4))
    ).warnings
    expected = ["2 images", "1 document", "1 signature", "encrypted content", "base64"]
    assert all(substring in warning for substring, warning in zip(expected, warnings, strict=True))
