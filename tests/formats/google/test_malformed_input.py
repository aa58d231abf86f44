"""Parsing must tolerate any JSON value in any field."""

import json

import pytest

from tests.formats.google import test_adk as adk
from tests.formats.google import test_ai_studio as studio
from tests.formats.google import test_gemini_cli as cli
from tests.formats.google.builders import build_call, build_chunk, build_content, build_response, build_result
from tests.formats.google.test_grounding import build_grounding
from tests.formats.google.test_streams import build_argument_chunk, build_usage
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.formats.base import Record
from transcripts.parsing.dispatch import parse_fragments

REPLACEMENT_VALUES = [None, True, -1, 1e400, "", "\ud800\0", [], [[]], [{}], {}, {"a": []}]
PARTS = [
    {"text": "Plan", "thought": True, "thoughtSignature": "c2ln"},
    {"inlineData": {"mimeType": "audio/l16", "data": "AAE="}, "mediaResolution": {"level": "LOW"}},
    {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "1"}},
    {"toolCall": {"toolType": "URL_CONTEXT", "args": {}}},
    build_call("tide", "c"),
    build_result("tide", "c", output="2"),
]
FOOTNOTES = {"corroborationSegments": [{"index": 1, "uri": "u"}], "groundingSources": [{"referenceNumber": 1}]}
ACTIONS = {
    "rewindBeforeInvocationId": "i1",
    "requestedToolConfirmations": {"c": {}},
    "compaction": {"compactedContent": {}},
}
TURN = adk.build_invocation(
    tool_uses=[{"name": "f"}], tool_responses=[{"name": "f"}], intermediate_responses=[["a", []]]
)
FILES = {
    "request": [
        {
            "contents": [build_content("user", *PARTS)],
            "tools": [{"functionDeclarations": [{"name": "f"}]}],
            "config": {},
        }
    ],
    "stream": [
        build_chunk(*PARTS, id="r", usage=build_usage(1), index=0),
        build_argument_chunk("$.a[0]", stringValue="b"),
        build_response(
            "Hi",
            id="r",
            groundingMetadata=build_grounding(endIndex=2, text="Hi"),
            citationMetadata={"citations": [{"uri": "u"}]},
        ),
    ],
    "ai-studio": [
        studio.build_prompt(
            studio.build_model_chunk(
                text="Hi", parts=PARTS[:2], grounding=FOOTNOTES, driveImage={"id": "1"}, isThought=True
            )
        )
    ],
    "gemini-cli": [
        cli.HEADER,
        cli.build_model_record(
            "1",
            [build_call("ls")],
            thoughts=cli.THOUGHTS,
            toolCalls=[cli.build_tool_record("c", resultDisplay="x")],
            tokens={"input": 1},
        ),
        cli.build_user_record("2", PARTS[-1:], displayContent="Hi"),
        cli.build_snapshot(
            cli.build_user_record("3", "Hi"), cli.build_model_record("4", [build_call("ls")], toolCalls=[])
        ),
        {"$rewindTo": "3"},
    ],
    "adk": [
        {
            "events": [
                adk.build_event("a", PARTS[-1], actions=ACTIONS, timestamp=1),
                adk.build_event("a", "Hi", partial=True),
            ]
        }
    ],
    "evals": [
        {"eval_cases": [{"eval_id": "a", "conversation": [TURN]}]},
        {
            "eval_case_results": [
                {"final_eval_status": 1, "eval_metric_result_per_invocation": [{"actual_invocation": {}}]}
            ]
        },
        {"query": "Hi", "expected_tool_use": [{"tool_name": "f"}]},
    ],
}


def iter_mutations(value):
    """Yield copies of `value` with one member, at any depth, replaced by each of REPLACEMENT_VALUES."""
    if type(value) in (dict, list):
        for key in value if type(value) is dict else range(len(value)):
            for replacement in (*REPLACEMENT_VALUES, *iter_mutations(value[key])):
                copy = value.copy()
                copy[key] = replacement
                yield copy


@pytest.mark.parametrize("name", FILES)
def test_blocks_parsed_from_a_malformed_file_round_trip(name):
    for values in iter_mutations(FILES[name]):
        for fragment in parse_fragments([Record(value) for value in json.loads(json.dumps(values))], name):
            for block in fragment.transcript.blocks:
                assert parse_union_block(serialize_block(block), "", ignore_warning, unwrap_structs=False) == block
