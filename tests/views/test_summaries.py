import pytest

from tests.builders import build_call, build_model_message, build_tool_exchange
from tests.client import fetch_page, fetch_results, fetch_transcript_page, get_api_url
from transcripts.content.summaries import summarize_block
from transcripts.content.types import Text

DIRECTORY = "/home/ana/projects/storefront/services/checkout/source"


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (Text("## The `cart` is **[empty](https://a.test)**"), "The cart is empty"),
        (Text("2*3*4 in __init__ and src/**/*.py"), "2*3*4 in __init__ and src/**/*.py"),
        (
            build_call("a", "Edit", {"all": False, "old": "a", "file_path": "a.py"}),
            'file_path: "a.py", old: "a", all: false',
        ),
        (
            build_call("a", "Read", {"path": f"{DIRECTORY}/cart.py"}),
            'path: "…/checkout/source/cart.py"',
        ),
        (
            build_call("a", "Bash", {"command": f"cd {DIRECTORY} && make test"}),
            "cd …/services/checkout/source && make test",
        ),
    ],
)
def test_a_summary_is_plain_and_starts_with_what_distinguishes_it(block, expected):
    assert summarize_block(block) == expected


def test_a_long_command_keeps_its_end():
    assert summarize_block(build_call("a", "Bash", {"command": "lint --strict " * 20 + "cart.py"})).endswith(" cart.py")


@pytest.mark.parametrize("is_error", [None, True])
def test_only_an_inferred_failure_is_labelled(store, is_error):
    row = store(*build_tool_exchange("a", value={"error": "No such order"}, is_error=is_error))
    for path in ("", "chain/"):
        assert ("error (inferred)" in fetch_transcript_page(row, path).text) == (not is_error)
    assert fetch_results(get_api_url(row, "calls/"))[0]["failure_inferred"] == (not is_error)


@pytest.mark.parametrize("is_partial", [False, True])
def test_only_a_partial_cost_is_labelled(store, api, is_partial):
    row = store(build_model_message("Hi"))
    row.cost, row.is_cost_partial = 0.5, is_partial
    row.save()
    for path in ("", "details/"):
        assert ("at least $0.50" in fetch_transcript_page(row, path).text) == is_partial
    assert ("at least $0.50" in fetch_page("/usage/").text) == is_partial
    assert api.get(get_api_url(row)).json()["cost_partial"] == is_partial
