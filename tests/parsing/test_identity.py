import random

import pytest

from tests.formats.uploads import (
    build_interaction_request,
    build_interaction_response,
    build_model_step,
    build_user_step,
    encode_json_lines,
    parse_transcripts,
    parse_upload,
)
from tests.parsing.chat_logs import build_exchange, build_message, build_run, get_sorted_texts, parse_log
from transcripts.parsing.pipeline import InputFile, parse_files

FRANCE, JAPAN = build_exchange("France?", "Paris", "1"), build_exchange("Japan?", "Tokyo", "2")


def interleave_runs(runs, generator):
    queues = [list(run) for run in runs]
    while queues := [queue for queue in queues if queue]:
        yield generator.choice(queues).pop(0)


def get_response_ids(transcripts):
    return sorted(transcript.ids for transcript in transcripts)


def build_chat_step(instruction, *texts, id):
    roles = ("user", "assistant")
    messages = [build_message(roles[index % 2], text) for index, text in enumerate(texts[:-1])]
    return build_exchange([build_message("system", instruction), *messages], texts[-1], id)


def build_chained_step(prompt, answer, id, parent_id=None):
    request = build_interaction_request(build_user_step(prompt), previous_interaction_id=parent_id)
    return {"request": request, "response": build_interaction_response(build_model_step(answer), id=id)}


@pytest.mark.parametrize("seed", range(60))
def test_interleaved_runs_in_any_files_come_out_whole_and_unmixed(seed):
    generator = random.Random(seed)
    shared = generator.choice([{}, {"prompt": "one prompt"}, {"call_label": "reused"}])
    runs = [
        build_run(label, generator.randint(1, 6), window=generator.choice([None, 2, 3, 4]), **shared)
        for label in "abcd"
    ]
    files, index = {}, 0
    for exchange in interleave_runs(runs, generator):
        index += generator.random() < 0.3
        files[f"{index}.jsonl"] = files.get(f"{index}.jsonl", b"") + encode_json_lines(exchange)
    assert get_response_ids(parse_transcripts(files)) == [[step["response"]["id"] for step in run] for run in runs]


@pytest.mark.parametrize("seed", range(60))
def test_bare_interleaved_records_are_never_paired_wrongly(seed):
    generator = random.Random(seed)
    runs = [build_run(label, generator.randint(1, 4)) for label in "abc"]
    sides = [[step[side] for step in run for side in ("request", "response")] for run in runs]
    transcripts = parse_log(*interleave_runs(sides, generator))
    exchanges = [exchange for transcript in transcripts for exchange in transcript.exchanges]
    pairs = [
        {"request": item.request, "response": item.response} for item in exchanges if item.request and item.response
    ]
    assert all(any(pair in run for run in runs) for pair in pairs)
    assert len(pairs) == sum(map(len, runs)) or any(transcript.warnings for transcript in transcripts)


@pytest.mark.parametrize(
    "wrap", [lambda id, side, body: {"request_id": id, side: body}, lambda id, side, body: {"id": id, "payload": body}]
)
def test_a_request_id_pairs_interleaved_records(wrap):
    order = [("a", "request", FRANCE), ("b", "request", JAPAN), ("a", "response", FRANCE), ("b", "response", JAPAN)]
    transcripts = parse_log(*(wrap(id, side, exchange[side]) for id, side, exchange in order))
    assert get_sorted_texts(transcripts) == [["France?", "Paris"], ["Japan?", "Tokyo"]]


def test_an_ambiguous_response_is_kept_apart_with_a_warning():
    transcripts = parse_log(FRANCE["request"], JAPAN["request"], FRANCE["response"], JAPAN["response"])
    assert get_sorted_texts(transcripts) == [["France?"], ["Japan?"], ["Paris"], ["Tokyo"]]
    assert [len(transcript.warnings) for transcript in transcripts] == [0, 0, 1, 1]


def test_an_unanswered_request_does_not_affect_whole_exchanges():
    assert get_sorted_texts(parse_log(FRANCE["request"], JAPAN)) == [["France?"], ["Japan?", "Tokyo"]]


def test_the_instruction_separates_chats_that_open_alike():
    steps = [build_chat_step("A", "hi", "Hello", id="a1"), build_chat_step("B", "hi", "Hello", id="b1")]
    steps += [build_chat_step(name, "hi", "Hello", "more", "OK", id=f"{name.lower()}2") for name in "BAC"]
    assert get_response_ids(parse_log(*steps)) == [["a1", "a2"], ["b1", "b2"], ["c2"]]


def test_few_shot_examples_are_not_a_sliding_window():
    first = build_chat_step("Classify", "one", "yes", "two", "no", "three", "yes", id="1")
    assert len(parse_log(first, build_chat_step("Classify", "one", "yes", "four", "no", id="2"))) == 2


def test_a_reused_response_id_that_ties_is_reported():
    transcripts = parse_log(
        build_chained_step("q1", "a1", "r1"),
        build_chained_step("q2", "a2", "r1"),
        build_chained_step("q3", "a3", "r2", "r1"),
    )
    assert [len(transcript.warnings) for transcript in transcripts] == [0, 0, 1]


def test_file_names_choose_among_reused_response_ids():
    files = {f"{run}-1.json": build_chained_step(f"{run}1", "a", "r1") for run in "xy"}
    files |= {f"{run}-2.json": build_chained_step(f"{run}2", "b", "r2", "r1") for run in "xy"}
    assert get_sorted_texts(parse_transcripts(files)) == [["x1", "a", "x2", "b"], ["y1", "a", "y2", "b"]]


def test_a_conversation_id_joins_requests_that_resend_nothing():
    requests = [{"model": "m", "conversation": id, "input": text} for id, text in ("c1", "d2", "c3")]
    assert get_sorted_texts(parse_log(*requests)) == [["1", "3"], ["2"]]


def test_a_repeated_exchange_in_another_file_is_a_copy():
    run = build_run("a", 3)
    (conversation,) = parse_upload({"a": encode_json_lines(*run[:2]), "b": encode_json_lines(*run)}).conversations
    assert conversation.transcript.ids == ["a0", "a1", "a2"]
    assert [(file.name, index) for file, index in conversation.superseded] == [("b", index) for index in range(4)]


def test_equal_content_under_another_id_is_another_trial():
    assert len(parse_transcripts({"a": FRANCE, "b": build_exchange("France?", "Paris", "other")})) == 2


@pytest.mark.parametrize("window", [None, 2])
def test_a_continuation_looks_up_a_key_of_its_predecessor(window):
    *earlier, last = build_run("a", 4, window=window)
    stored, new, other = (
        parse_upload({"a": encode_json_lines(*log)}).conversations[0] for log in (earlier, [last], [FRANCE])
    )
    assert set(new.lookup_keys) & set(stored.identity_keys)
    assert not set(other.lookup_keys) & set(stored.identity_keys)


def test_a_chain_start_continues_nothing():
    files = [InputFile(str(index), encode_json_lines(step)) for index, step in enumerate(build_run("a", 3))]
    result = parse_files(files, max_bytes=2**20, chain_starts={(id(files[1]), 0)})
    assert [conversation.transcript.ids for conversation in result.conversations] == [["a0"], ["a1", "a2"]]
