import base64
import gzip
import json
import shlex
import zlib
from compression import zstd

import pytest
import yaml

from tests.formats.uploads import (
    build_zip,
    encode_body,
    get_block_texts,
    get_file_error,
    parse_single_transcript,
    parse_transcripts,
    parse_upload,
)
from tests.parsing.chat_logs import build_exchange
from transcripts.parsing.pipeline import PASTED_FILE_NAME

EXCHANGE = build_exchange("it's é", "yes")
REQUEST, RESPONSE = json.dumps(EXCHANGE["request"], ensure_ascii=False), json.dumps(EXCHANGE["response"])
URL = "https://api.example/v1/chat/completions"
ESCAPED_REQUEST = REQUEST.replace("'", "\\'")


def build_har_entry(url, request, content, status=200):
    return {
        "time": 12.5,
        "request": {"url": url, "postData": {"text": request}},
        "response": {"status": status, "content": content},
    }


@pytest.mark.parametrize(
    "content",
    [
        {"text": RESPONSE},
        {"text": base64.b64encode(RESPONSE.encode()).decode(), "encoding": "base64"},
        {"text": json.dumps([gzip.compress(RESPONSE.encode()).hex()]), "_isBinary": True},
    ],
)
def test_a_har_file_unwraps_into_exchanges_and_counts_other_traffic(content):
    others = [
        build_har_entry("https://cdn.example/app.js", None, {"text": "let a"}),
        build_har_entry("https://api.example/me", None, {"text": '{"error": {"message": "no"}}'}, 401),
        build_har_entry("https://api.example/v1/embeddings", '{"model": "m", "input": "x"}', {"text": "{}"}),
    ]
    transcript = parse_single_transcript({"log": {"entries": [*others, build_har_entry(URL, REQUEST, content)]}})
    (exchange,) = transcript.exchanges
    assert (exchange.request, exchange.response, exchange.duration_ms) == (
        EXCHANGE["request"],
        EXCHANGE["response"],
        12.5,
    )
    assert (transcript.metadata["skipped_http_requests"], transcript.warnings) == (3, [])
    assert "no model call" in get_file_error({"log": {"entries": others}}).message


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zlib.compress, zstd.compress])
def test_a_cassette_is_read_with_compressed_bodies(compress):
    response = {"body": {"string": compress(RESPONSE.encode())}, "status": {"code": 200}}
    cassette = yaml.dump({"interactions": [{"request": {"uri": URL, "body": REQUEST}, "response": response}]})
    assert get_block_texts(parse_single_transcript(cassette)) == ["it's é", "yes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("interactions:\n- &a0 x\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases"),
        ("interactions:\n- &a [*a]", "aliases"),
        ("interactions:\n- " + "[" * 300, "200 levels"),
        ("interactions:\n- a: b: c", "line 2"),
        ("interactions:\n- !!python/object/apply:builtins.print [x]", "no transcript"),
    ],
    ids=["expansion", "cycle", "depth", "syntax", "tag"],
)
def test_a_bad_cassette_is_refused_with_its_cause(text, expected, capsys):
    assert expected in get_file_error(text).message
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    [
        f"curl {URL} \\\r\n  -H 'Authorization: Bearer key' \\\n  -d {shlex.quote(REQUEST)}",
        f"```sh\n$ curl '{URL}' --data-raw $'{ESCAPED_REQUEST}'\n```",
        f"curl {URL} -d @- <<'EOF'\n{REQUEST}\nEOF",
        f"\n\n{EXCHANGE['request']}",
        f"2027-01-05 10:00:00 INFO start\n2027-01-05 10:00:01 DEBUG [client] body={REQUEST} took=3\n",
        f"[2027-01-05T10:00:00Z] sending {json.dumps(EXCHANGE['request'], indent=2)}\n",
        f"DEBUG:client:Request options: { ({'method': 'post', 'json_data': EXCHANGE['request']}) }\nINFO:done",
        f"Request: {REQUEST}",
        zstd.compress(REQUEST.encode()),
    ],
    ids=["curl", "browser curl", "heredoc", "dict", "log", "indented log", "logged dict", "label", "zstd"],
)
def test_a_request_is_read_however_it_was_saved(text):
    transcript = parse_single_transcript(text)
    assert ([item.request for item in transcript.exchanges], transcript.warnings) == ([EXCHANGE["request"]], [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Interaction(id='a')", "model_dump_json"),
        ("id='a' steps=[]", "model_dump_json"),
        ("[Content(parts=[])]", "model_dump_json"),
        ("\n[{'role': 'user', 'content': [...]}]", "(line 2)"),
        ("[\n  { role: 'user', content: [ [Object] ] }\n]", "JSON.stringify"),
        ('\n\n[{"role": "user", "content": "x"},]', "line 3"),
        (f"curl {URL} -d @body.json", "Upload that body"),
        (f"curl {URL} -d '{{a}}'", "not valid JSON"),
        ("2027-01-05 INFO nothing here", "text log"),
        (zstd.compress(REQUEST.encode())[:-4], "zstd file is corrupt"),
    ],
)
def test_a_refusal_names_its_cause(text, expected):
    assert expected in get_file_error(text).message


def test_zstd_is_bounded():
    assert get_file_error(zstd.compress(b" " * 2**21), max_bytes=2**20).too_large


def test_an_upload_past_its_unpacked_total_is_refused_whole():
    files = {str(index): gzip.compress(encode_body(REQUEST + " " * 600)) for index in range(3)}
    result = parse_upload(files, max_bytes=1000, max_total_bytes=2000)
    assert (result.conversations, [error.too_large for error in result.errors]) == ([], [True])


def test_a_skipped_file_has_its_real_reason():
    members = {"inner.zip": build_zip({"a": REQUEST}), "session-1.json": REQUEST, "session-1.jsonl": REQUEST}
    reasons = parse_upload({"a.zip": build_zip(members)}).skip_reasons
    assert "zip inside a zip" in reasons["a.zip/inner.zip"]
    assert ".jsonl" in reasons["a.zip/session-1.json"]


def test_a_pasted_response_is_titled_by_its_first_words():
    assert [transcript.title for transcript in parse_transcripts({PASTED_FILE_NAME: RESPONSE})] == ["yes"]
