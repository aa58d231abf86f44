"""A run of any length, in which the position of every block is known."""

from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_thought,
    build_tool_message,
    build_user_message,
)


def build_long_run(turns):
    """Turn N is at 5N: a question, a thought, a call, its result and an answer. Calls 49, 99 and so on fail."""
    return [message for number in range(turns) for message in _build_turn(number)]


def _build_turn(number):
    id, failed = f"call-{number}", number % 50 == 49
    return [
        build_user_message(f"Question {number}."),
        build_model_message(
            build_thought(f"**Thinking**\n\nPondering item{number}x."),
            build_call(id, "write" if number % 2 else "read", {"path": f"file{number}.txt"}),
        ),
        build_tool_message(
            build_result(id, f"Broke on {number}." if failed else f"Contents {number}.", is_error=failed)
        ),
        build_model_message(f"Answer {number}." + "\n\nAnother paragraph." * (number % 3)),
    ]
