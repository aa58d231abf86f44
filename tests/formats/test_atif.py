from tests.formats.uploads import parse_single_transcript, parse_transcripts
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Text, Thought, ToolCall, ToolResult
from transcripts.content.usage import Usage

USER_STEP = {"source": "user", "message": "Count the bolts"}


def build_trajectory(*steps, **fields):
    agent = {"name": "fitter", "model_name": "m-1", "tool_definitions": [{"function": {"name": "count"}}]}
    return {"schema_version": "ATIF-v1.7", "session_id": "s1", "agent": agent, "steps": steps, **fields}


def build_step(ids="", results=(), **fields):
    calls = [{"tool_call_id": id, "function_name": "count", "arguments": {"bin": id}} for id in ids]
    return {"source": "agent", "message": "On it", "tool_calls": calls, "observation": {"results": results}, **fields}


def test_a_step_is_a_response_and_its_results():
    metrics = {"prompt_tokens": 9, "completion_tokens": 4, "cached_tokens": 2}
    results = [{"source_call_id": "a", "content": "12"}]
    transcript = parse_single_transcript(
        build_trajectory(USER_STEP, build_step("a", results, reasoning_content="Easy", metrics=metrics))
    )
    _, response, reply = transcript.messages
    assert response.blocks == [Thought([Text("Easy")]), Text("On it"), ToolCall("a", {"bin": "a"}, name="count")]
    assert (response.author, response.model, response.usage) == ("fitter", "m-1", Usage(9, 4, cached=2))
    assert (reply.role, reply.blocks) == ("tool", [ToolResult("a", "12")])
    assert ([tool.name for tool in transcript.tools], transcript.is_fragment) == (["count"], False)


def test_results_without_calls_and_calls_without_results_are_not_findings():
    transcript = parse_single_transcript(
        build_trajectory(
            USER_STEP, build_step(results=[{"content": "$ ls"}]), build_step("ab", [{"content": "12"}]), build_step()
        )
    )
    assert transcript.blocks[2] == ToolResult(None, "$ ls", tool="observation")
    assert run_checks(transcript, pair_calls(transcript)).findings == []


def test_media_is_given_by_path():
    image = {"type": "image", "source": {"media_type": "image/png", "path": "images/1.png"}}
    block = parse_single_transcript(build_trajectory({"source": "user", "message": [image]})).blocks[0]
    assert (block.kind, block.uri) == ("image", "images/1.png")


def test_copied_context_is_marked_and_not_counted_again():
    copied = build_step(is_copied_context=True, metrics={"prompt_tokens": 50})
    transcript = parse_single_transcript(build_trajectory(copied, build_step(metrics={"prompt_tokens": 7})))
    assert (transcript.messages[0].mark, transcript.usage) == ("context", Usage(7))


def test_the_final_metrics_replace_missing_step_metrics():
    assert parse_single_transcript(
        build_trajectory(build_step(), final_metrics={"total_prompt_tokens": 30})
    ).usage == Usage(30)


def test_an_embedded_sub_agent_is_linked_to_its_call():
    results = [{"source_call_id": "a", "subagent_trajectory_ref": [{"trajectory_id": "t2"}]}]
    body = build_trajectory(
        build_step("a", results), subagent_trajectories=[build_trajectory(USER_STEP, trajectory_id="t2")]
    )
    parent, child = parse_transcripts({"a.json": body})
    assert (parent.blocks[1].child_id, child.ids, child.parent_id) == ("t2", ["t2"], "s1")
