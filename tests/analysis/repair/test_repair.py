import json
from copy import deepcopy
from random import Random

import pytest
from django.core.management import CommandError, call_command

from tests.analysis.repair import cases
from tests.analysis.repair.cases import CASES, PROMPT, RESULT, USE, build_assistant, build_exchanges, build_user
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.analysis.repair import UnrepairableRequestError, repair_request
from transcripts.content.exchanges import Exchange
from transcripts.parsing.pipeline import InputFile, parse_files

TEXT_FIRST = build_exchanges("anthropic", [build_assistant(USE), build_user(cases.TEXT, RESULT)])[1].request
ANSWER = build_assistant(cases.TEXT) | {"type": "message", "id": "msg_1", "stop_reason": "end_turn"}


def get_error_checks(record):
    [conversation] = parse_files([InputFile("log", json.dumps(record).encode())], max_bytes=2**20).conversations
    findings = run_checks(conversation.transcript, pair_calls(conversation.transcript)).findings
    return [finding.check for finding in findings if finding.severity == "error"]


@pytest.mark.parametrize(
    ("api", "history", "expected_checks"),
    [(api, history, checks) for api, history, response, checks in CASES if api != "contents" and not response],
)
def test_the_checks_report_each_defect_once_and_pass_the_repair(api, history, expected_checks):
    exchanges = build_exchanges(api, history)
    assert get_error_checks(exchanges[1].request) == expected_checks
    assert get_error_checks(repair_request(exchanges, 1).request) == []


def test_an_accepted_request_has_no_error():
    assert get_error_checks({"request": TEXT_FIRST, "response": ANSWER}) == []


def test_another_providers_model_is_checked_only_if_it_refused():
    request = TEXT_FIRST | {"model": "kimi-k2"}
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "bad request"}}
    assert get_error_checks(request) == []
    assert "bad-order" in get_error_checks({"request": request, "response": error, "status_code": 400})


@pytest.mark.parametrize(("api", "history", "response", "_checks"), CASES)
def test_a_repair_is_idempotent_and_leaves_its_input_unchanged(api, history, response, _checks):
    exchanges = build_exchanges(api, history, response)
    original = deepcopy(exchanges)
    repaired = repair_request(exchanges, 1).request
    assert exchanges == original
    exchanges[1].request = repaired
    again = repair_request(exchanges, 1)
    assert (again.request, again.changes) == (repaired, [])


def damage_value(value, random):
    if random.random() < 0.04:
        return random.choice([None, 1, "", [], {}, ["x"], [{}]])
    if type(value) is dict:
        return {key: damage_value(item, random) for key, item in value.items() if random.random() > 0.03}
    if type(value) is list:
        return [damage_value(item, random) for item in random.sample(value, len(value))]
    return value


def test_a_malformed_history_is_changed_only_with_a_reason():
    random = Random(0)
    for api, history, response, _ in CASES * 20:
        exchanges = build_exchanges(
            api, [damage_value(item, random) for item in random.choices(history, k=5)], response
        )
        try:
            repair = repair_request(exchanges, 1)
        except UnrepairableRequestError:
            continue
        assert (repair.request != exchanges[1].request) == bool(repair.changes)


@pytest.mark.parametrize(
    ("api", "history", "expected_check"),
    [
        ("anthropic", [build_assistant(cases.THINKING, USE), build_user(RESULT)], "missing-signature"),
        ("chat", [cases.build_chat_calls("a"), cases.CHAT_B], "orphan-result"),
        ("chat", [cases.build_chat_calls("a"), cases.CHAT_A, cases.CHAT_A | {"content": "y"}], "extra-result"),
        ("chat", [cases.build_chat_calls("a", arguments='{"a": 1}{"a": 2}'), cases.CHAT_A], "bad-arguments"),
        ("interactions", [cases.CALL_STEP, cases.RESULT_STEP], "missing-signature"),
    ],
)
def test_what_would_need_a_guess_is_unresolved(api, history, expected_check):
    repair = repair_request(build_exchanges(api, history), 1)
    assert (repair.changes, [finding.check for finding in repair.unresolved]) == ([], [expected_check])


def test_an_ambiguous_signature_is_not_restored():
    history = [cases.build_model_content(cases.A), cases.RESULT_A]
    retry = Exchange(response=cases.build_candidate(cases.A | {"thoughtSignature": "b3RoZXI="}))
    repair = repair_request([retry, *build_exchanges("contents", history, cases.build_candidate(cases.SIGNED_A))], 2)
    assert repair.request["contents"][1]["parts"][0]["thoughtSignature"] == "skip_thought_signature_validator"
    assert "placeholder" in repair.changes[0].description


def test_an_unexplained_error_is_unresolved():
    [finding] = repair_request(
        [Exchange(request={"model": "gpt-5", "messages": [PROMPT]}, error="quota")], 0
    ).unresolved
    assert "quota" in finding.message


def test_the_command_prints_the_request_and_lists_the_changes(tmp_path, capsys):
    (tmp_path / "request").write_text(json.dumps(TEXT_FIRST))
    call_command("repair", tmp_path / "request")
    output = capsys.readouterr()
    assert json.loads(output.out)["messages"][2] == build_user(RESULT, cases.TEXT)
    assert output.err.startswith("changed /messages/2/content/1 (bad-order)")


def test_the_command_refuses_a_file_without_a_request(tmp_path):
    (tmp_path / "response").write_text(json.dumps(ANSWER))
    with pytest.raises(CommandError, match="no request body"):
        call_command("repair", tmp_path / "response")


def test_the_older_id_limit_applies_if_the_error_names_it():
    exchanges = build_exchanges("chat", [cases.build_chat_calls("a" * 50), cases.build_chat_result("a" * 50)])
    assert repair_request(exchanges, 1).changes == []
    exchanges[1].error = "Expected a string with maximum length 40"
    assert repair_request(exchanges, 1).request["messages"][2]["tool_call_id"] == "a" * 40


def test_too_many_defects_are_reported_but_not_repaired():
    exchanges = build_exchanges("anthropic", [build_assistant(USE), build_user(RESULT)] * 502)
    assert set(get_error_checks(exchanges[1].request)) == {"duplicate-id"}
    with pytest.raises(UnrepairableRequestError, match="limit of 500"):
        repair_request(exchanges, 1)
