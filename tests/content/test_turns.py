import pytest

from tests.builders import build_model_message, build_result, build_system_message, build_user_message
from transcripts.content.turns import get_turn_indexes, is_turn_start


@pytest.mark.parametrize(
    ("message", "expected", "expected_strict"),
    [
        (build_user_message("Go"), True, True),
        (build_user_message(build_result("a"), "Go on"), True, False),
        (build_user_message(build_result("a")), False, False),
        (build_user_message("Go", mark="superseded"), False, False),
        (build_user_message(), False, False),
        (build_model_message("Done"), False, False),
    ],
)
def test_only_a_prompt_starts_a_turn(message, expected, expected_strict):
    assert (is_turn_start(message), is_turn_start(message, strict=True)) == (expected, expected_strict)


def test_messages_before_the_first_prompt_belong_to_the_first_turn():
    prompt = build_user_message("Go")
    assert get_turn_indexes([build_system_message("Rules"), prompt, build_model_message("Done"), prompt]) == [
        0,
        0,
        0,
        1,
    ]
