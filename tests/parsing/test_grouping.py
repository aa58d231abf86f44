import pytest

from tests.formats.uploads import (
    build_candidates_response,
    build_contents_request,
    build_interaction_request,
    build_interaction_response,
    build_model_step,
    build_text_block,
    build_user_step,
    encode_json_lines,
    get_block_texts,
    parse_single_transcript,
    parse_transcripts,
)

QUOTA_ERROR = {"error": {"code": 429, "message": "quota"}}
CALL = {"type": "function_call", "id": "c", "name": "f", "arguments": {"a": 1, "b": 2}}
RESULT = {"type": "function_result", "call_id": "c", "result": "done"}


def build_exchange(id, parent=None):
    return encode_json_lines(
        build_interaction_request(build_user_step(f"q{id}"), previous_interaction_id=parent),
        build_interaction_response(build_model_step(f"a{id}"), id=id),
    )


def parse_joined_texts(files, **options):
    return [" ".join(get_block_texts(transcript)) for transcript in parse_transcripts(files, **options)]


def test_files_pair_by_their_names_whatever_their_extensions():
    files = {f"{n}.response.sse.txt": build_interaction_response(build_model_step(f"a{n}")) for n in (1, 2)}
    files |= {f"{n}.request.json": build_interaction_request(build_user_step(f"q{n}")) for n in (2, 1)}
    assert parse_joined_texts(files) == ["q1 a1", "q2 a2"]


def test_files_with_unrelated_names_stay_separate():
    assert parse_joined_texts(
        {
            "a.json": build_interaction_request(build_user_step("q")),
            "b.json": build_interaction_response(build_model_step("a")),
        }
    ) == ["q", "a"]


def test_batches_with_the_same_keys_pair_within_their_directories():
    files = {
        f"{run}/in": encode_json_lines(*({"key": k, "request": build_contents_request(run + k)} for k in "12"))
        for run in "xy"
    }
    files |= {
        f"{run}/out": encode_json_lines(*({"key": k, "response": build_candidates_response(k + run)} for k in "21"))
        for run in "yx"
    }
    assert parse_joined_texts(files) == ["x1 1x", "x2 2x", "y1 1y", "y2 2y"]


def test_ids_chain_exchanges_in_any_order_of_files():
    (transcript,) = parse_transcripts(
        {"a": build_exchange("3", "2"), "b": build_exchange("1", "0"), "c": build_exchange("2", "1")}
    )
    assert get_block_texts(transcript) == ["q1", "a1", "q2", "a2", "q3", "a3"]
    assert (transcript.ids, transcript.parent_id) == (["1", "2", "3"], "0")


def test_a_second_branch_is_a_transcript_with_a_parent_id():
    first, second = parse_transcripts({"a": build_exchange("1") + build_exchange("2", "1") + build_exchange("3", "1")})
    assert (first.ids, second.ids, second.parent_id) == (["1", "2"], ["3"], "1")


def test_cyclic_ids_lose_no_messages():
    assert parse_joined_texts({"a": build_exchange("1", "2") + build_exchange("2", "1")}) == ["q1 a1 q2 a2"]


def test_resent_history_is_shown_once_in_any_order_of_files():
    files = {
        "a": encode_json_lines(build_contents_request("q1", "a1", "q2"), build_candidates_response("a2")),
        "b": encode_json_lines(build_contents_request("q1"), build_candidates_response("a1\n")),
    }
    assert parse_joined_texts(files) == ["q1 a1\n q2 a2"]


def test_a_log_of_requests_alone_is_one_conversation():
    assert parse_joined_texts(
        {"a": encode_json_lines(build_contents_request("q1"), build_contents_request("q1", "a1", "q2"))}
    ) == ["q1 a1 q2"]


def test_samples_of_one_prompt_stay_separate():
    assert parse_joined_texts(
        {
            "a": encode_json_lines(
                build_contents_request("q"),
                build_candidates_response("a"),
                build_contents_request("q"),
                build_candidates_response("b"),
            )
        }
    ) == ["q a", "q b"]


def test_a_branch_of_resent_history_keeps_its_copy():
    log = encode_json_lines(
        build_contents_request("q"),
        build_candidates_response("a"),
        build_contents_request("q", "a", "x"),
        build_contents_request("q", "a", "y"),
    )
    assert parse_joined_texts({"a": log}) == ["q a x", "q a y"]


def test_exports_are_not_joined_by_default():
    export = {"turnview": 1, "turns": [{"role": "user", "contentList": {"contents": [build_text_block("q")]}}]}
    assert parse_joined_texts({"a": encode_json_lines(export, build_contents_request("q", "a", "x"))}) == ["q", "q a x"]


def test_a_prompt_that_the_response_echoes_is_shown_once():
    assert parse_joined_texts(
        {
            "a": encode_json_lines(
                build_interaction_request(build_user_step("q")),
                build_interaction_response(build_user_step("q"), build_model_step("a")),
            )
        }
    ) == ["q a"]


@pytest.mark.parametrize(
    ("replayed", "dropped", "changed"),
    [(["c2ln+w=="], [], []), (["c2ln-w"], [], []), ([], [1], []), ([None], [1], []), (["b3RoZXI="], [], [1])],
)
def test_the_responses_own_copy_is_kept_and_its_signatures_compared(replayed, dropped, changed):
    thoughts = [{"type": "thought", "signature": signature} for signature in replayed]
    first = build_interaction_response({"type": "thought", "signature": "c2ln+w=="}, CALL)
    second = build_interaction_request(build_user_step("q"), *thoughts, CALL | {"arguments": {"b": 2, "a": 1}}, RESULT)
    transcript = parse_single_transcript(
        encode_json_lines(build_interaction_request(build_user_step("q")), first, second)
    )
    assert [block.kind for block in transcript.blocks] == ["text", "thought", "toolCall", "toolResult"]
    assert transcript.blocks[1].signature == "c2ln+w=="
    request = transcript.messages[-1].request
    assert (request.dropped_signatures, request.changed_signatures) == (dropped, changed)


def test_a_system_instruction_is_shown_again_only_when_it_changes():
    steps = [
        build_user_step("q1"),
        build_model_step("a1"),
        build_user_step("q2"),
        build_model_step("a2"),
        build_user_step("q3"),
    ]
    log = [
        build_interaction_request(*steps[:n], system_instruction=rule)
        for n, rule in ((1, "kind"), (3, "kind"), (5, "brief"))
    ]
    assert get_block_texts(parse_single_transcript(encode_json_lines(*log))) == [
        "kind",
        "q1",
        "a1",
        "q2",
        "a2",
        "brief",
        "q3",
    ]


def test_an_instruction_that_only_the_response_reports_comes_first():
    assert get_block_texts(
        parse_single_transcript(
            encode_json_lines(
                build_interaction_request(build_user_step("q")),
                build_interaction_response(build_model_step("a"), system_instruction="kind"),
            )
        )
    ) == ["kind", "q", "a"]


def test_an_error_body_answers_the_request_before_it():
    transcript = parse_single_transcript(encode_json_lines(build_contents_request("q"), QUOTA_ERROR))
    assert (transcript.format, transcript.status, get_block_texts(transcript)) == ("generate-content", "failed", ["q"])
    assert "quota" in transcript.error


def test_an_error_ends_the_stream_that_it_interrupts():
    chunk = {"candidates": [{"content": {"role": "model", "parts": [{"text": "half"}]}}]}
    transcript = parse_single_transcript(b"data: " + encode_json_lines(chunk, [QUOTA_ERROR]))
    assert (get_block_texts(transcript), transcript.status) == (["half"], "failed")


def test_a_retry_continues_the_failure_and_keeps_its_error():
    transcript = parse_single_transcript(
        encode_json_lines(
            build_interaction_request(build_user_step("q")),
            QUOTA_ERROR,
            build_interaction_request(build_user_step("q")),
            build_interaction_response(build_model_step("a")),
        )
    )
    assert (get_block_texts(transcript), transcript.status, transcript.error) == (["q", "a"], "completed", None)
    assert "quota" in transcript.messages[1].error


def test_a_failed_run_stays_separate_from_another_run_of_its_prompt():
    assert parse_joined_texts(
        {
            "a": encode_json_lines(build_contents_request("q"), QUOTA_ERROR),
            "b": encode_json_lines(build_contents_request("q"), build_candidates_response("a")),
        }
    ) == ["q", "q a"]


def test_records_that_hold_both_input_and_answer_are_joined():
    first = build_interaction_request(build_user_step("q1")) | build_interaction_response(build_model_step("a1"))
    second = build_interaction_request(
        build_user_step("q1"), build_model_step("a1"), build_user_step("q2")
    ) | build_interaction_response(build_model_step("a2"))
    assert parse_joined_texts({"a": encode_json_lines(first, second)}) == ["q1 a1 q2 a2"]


def test_polls_of_a_running_interaction_are_superseded_by_its_response():
    poll = build_interaction_response(id="1", status="in_progress")
    transcript = parse_single_transcript(
        encode_json_lines(
            build_interaction_request(build_user_step("q")),
            poll,
            poll,
            build_interaction_response(build_model_step("a"), id="1"),
        )
    )
    assert ([message.role for message in transcript.messages], transcript.status) == (["user", "model"], "completed")


def test_usage_tools_and_metadata_are_merged():
    def build_envelope(id, parent, tool):
        request = build_interaction_request(
            build_user_step("q"), previous_interaction_id=parent, tools=[{"type": "function", "name": tool}]
        )
        return {
            "request": request,
            "response": build_interaction_response(build_model_step("a"), id=id, usage={"total_input_tokens": 5}),
            "n": id,
        }

    transcript = parse_single_transcript(
        encode_json_lines(build_envelope("1", None, "f"), build_envelope("2", "1", "g"), build_envelope("3", "2", "f"))
    )
    assert (transcript.usage.input, [tool.name for tool in transcript.tools]) == (15, ["f", "g"])
    assert [transcript.metadata["n"], *(later["n"] for later in transcript.metadata["later_values"])] == ["1", "2", "3"]


def test_join_follows_the_natural_order_of_names():
    assert parse_joined_texts({f"turn-{n}": [build_text_block(str(n))] for n in (10, 9, 1)}, join=True) == ["1 9 10"]


def test_join_shows_resent_history_once():
    files = {
        "1": build_contents_request("q1"),
        "2": build_candidates_response("a1"),
        "3": build_contents_request("q1", "a1", "q2"),
        "4": build_candidates_response("a2"),
    }
    assert parse_joined_texts(files, join=True) == ["q1 a1 q2 a2"]
