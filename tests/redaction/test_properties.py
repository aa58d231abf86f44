import copy
import json
from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.redaction.samples import GOOGLE_KEY, JWT, PRIVATE_KEY, RANDOM
from transcripts.content.types import (
    Annotation,
    Blob,
    Media,
    Message,
    Note,
    ParseWarning,
    Request,
    Text,
    Thought,
    Tool,
    ToolCall,
    ToolResult,
    Transcript,
    Unknown,
)
from transcripts.redaction import redact_transcript

deterministic = settings(derandomize=True, deadline=None, max_examples=150, database=None)

MARKER = RANDOM[:8]
TERM = f"Zoë😀{MARKER}"
secrets = st.sampled_from(
    [
        GOOGLE_KEY,
        JWT,
        PRIVATE_KEY,
        TERM.upper(),
        f"{MARKER}@a.org",
        f"/home/{MARKER}",
        f"C:\\Users\\n{MARKER}",
        f"A_SECRET={MARKER}",
    ]
)
SPECIAL_STRINGS = [
    "a",
    "n",
    "é",
    "😀",
    " ",
    "\n",
    '"',
    "\\",
    "%",
    "%41",
    "\0",
    "\udcb2",
    "\x1b[1m",
    "@",
    ":",
    "1",
    "key=",
]
noise = st.lists(st.sampled_from(SPECIAL_STRINGS), max_size=8).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | noise,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(noise | st.just("password"), inner, max_size=3),
    max_leaves=8,
)


def build_transcript_containing(text):
    """Return a transcript with `text` in every string field."""
    data = {text: [text]}
    part = {"signature": text, "extra": data, "outer": data}
    tool = {"tool": text, "name": text, "server": text, "details": data, **part}
    cited_text = Text(text=text, annotations=[Annotation(text, 0, 1, data, data)], **part)
    blob = Blob.from_bytes(text.replace("\0", "").encode(errors="replace"))
    blocks = [
        Thought(summary=[cited_text], **part),
        Media(kind="document", mime_type=f"text/plain; {text}", blob=blob, uri=text, undecodable=text, name=text),
        ToolCall(id=text, arguments=data, child_id=text, **tool),
        ToolResult(call_id=text, value=text, parts=[cited_text], **tool),
        Unknown(data),
    ]
    request = Request(tool_names=[text], allowed_tools=[text])
    message = Message("user", blocks, text, None, text, None, text, text, None, request, data)
    header = {name: text for name in ("title", "model", "status", "error", "parent_id")}  # noqa: C420
    lists = {"tools": [Tool(text, text, text, data, data)], "warnings": [ParseWarning(text, text, text)], "ids": [text]}
    return Transcript("turnview", [message], metadata=data, tags=[text], notes=[Note(text)], **header, **lists)


@deterministic
@given(secrets, noise, noise, st.integers(0, 3))
def test_a_secret_is_removed_from_every_field(secret, before, after, depth):
    text = f"{before} {secret} {after}"
    for _ in range(depth):
        text = json.dumps({"body": text})
    transcript = build_transcript_containing(text)
    original = copy.deepcopy(transcript)
    assert MARKER.lower() not in repr(redact_transcript(transcript, terms=[TERM]).transcript).lower()
    assert transcript == original


@deterministic
@given(values, secrets, st.sampled_from(["n", "1", "é", "u00", "true", "e", ":", "\\"]))
def test_nested_json_stays_valid(value, secret, term):
    text = json.dumps([json.dumps([value, secret])])
    result = redact_transcript(Transcript("turnview", [Message("tool", [ToolResult(value=text)])]), terms=[term])
    outer = json.loads(result.transcript.blocks[0].value)
    assert len(json.loads(outer[0])) == 2


@deterministic
@given(st.lists(st.sampled_from(["naïve", "😀", "\udcb2", "a\\nb", "ann@a.org", GOOGLE_KEY]), min_size=1, max_size=12))
def test_citations_cover_the_same_text_after_redaction(tokens):
    sizes = [len(token.encode(errors="surrogatepass")) for token in tokens]
    ends = accumulate(size + 1 for size in sizes)
    citations = [Annotation("url", end - size - 1, end - 1) for size, end in zip(sizes, ends, strict=True)]
    transcript = Transcript("turnview", [Message("model", [Text(text=" ".join(tokens), annotations=citations)])])
    (block,) = redact_transcript(transcript).transcript.blocks
    data = block.text.encode(errors="surrogatepass")
    cited = [data[citation.start : citation.end].decode(errors="surrogatepass") for citation in block.annotations]
    assert cited == [{"ann@a.org": "[EMAIL_1]", GOOGLE_KEY: "[KEY_1]"}.get(token, token) for token in tokens]


@deterministic
@given(values)
def test_a_value_changes_only_when_something_matched(value):
    transcript = Transcript("turnview", [Message("tool", [ToolResult(value=value)])])
    redacted = redact_transcript(transcript)
    assert (repr(redacted.transcript) != repr(transcript)) == bool(redacted.matches)
