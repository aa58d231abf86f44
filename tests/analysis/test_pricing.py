import genai_prices
import pytest

from transcripts.analysis.pricing import CostEstimate, estimate_request_cost, estimate_transcript_cost
from transcripts.content.types import Message, Text, ToolResult, Transcript
from transcripts.content.usage import PARENT_UNITS, Usage

MODEL = "gemini-3-pro-preview"
PROMPT = Message("user", [Text("Ferry?")])


def build_response(usage=None, **fields):
    return Message("model", [Text("09:00")], usage=usage, **fields)


def estimate_messages(*messages, usage=None):
    return estimate_transcript_cost(Transcript("test", list(messages), model=MODEL, usage=usage))


@pytest.mark.parametrize("model", [MODEL, "gpt-4o", "claude-sonnet-4-5"])
@pytest.mark.parametrize("prompt", [1000, 200_000, 200_001])
def test_it_agrees_with_the_price_library(model, prompt):
    library_usage = genai_prices.Usage(
        input_tokens=prompt, cache_read_tokens=400, cache_write_tokens=90, output_tokens=50
    )
    expected_cost = float(genai_prices.calc_price(library_usage, model).total_price)
    assert estimate_request_cost(Usage(prompt, 50, cached=400, cache_written=90), model) == pytest.approx(expected_cost)


@pytest.mark.parametrize("unit", PARENT_UNITS)
def test_every_itemized_unit_has_a_price(unit):
    assert estimate_request_cost(Usage(9, 9, cached=3, cache_written=3).itemize_units({unit: 99}), "gpt-5") > 0


def test_thought_is_priced_as_output():
    assert estimate_request_cost(Usage(10, 5, thought=100), MODEL) == estimate_request_cost(Usage(10, 105), MODEL)


def test_the_tier_is_selected_per_response():
    single_cost = estimate_request_cost(Usage(150_000), MODEL)
    total = estimate_messages(build_response(Usage(150_000)), build_response(Usage(150_000))).total
    assert total == 2 * single_cost < estimate_request_cost(Usage(300_000), MODEL)


def test_a_runs_total_is_priced_at_the_lowest_tier():
    expected_total = 2 * estimate_request_cost(Usage(150_000), MODEL)
    assert estimate_messages(build_response(), usage=Usage(300_000)) == CostEstimate(expected_total)


def test_a_total_over_several_models_has_no_price():
    responses = [build_response(model=MODEL), build_response(model="gpt-4o")]
    assert estimate_messages(*responses, usage=Usage(10)).total is None


@pytest.mark.parametrize(
    ("earlier_messages", "is_partial"),
    [
        ([build_response(), PROMPT], True),
        ([build_response(), Message("tool", [ToolResult()])], True),
        ([build_response(Usage(10), model="home-made"), PROMPT], True),
        ([build_response()], False),
        ([build_response(), Message("tool", [ToolResult(tool="code_execution")])], False),
        ([build_response(mark="context"), PROMPT], False),
    ],
)
def test_a_cost_is_partial_if_it_omits_a_response(earlier_messages, is_partial):
    expected = CostEstimate(estimate_request_cost(Usage(10), MODEL), is_partial)
    assert estimate_messages(*earlier_messages, build_response(Usage(10))) == expected


@pytest.mark.parametrize("charges", [[None], [{}], [{"units": {"input": "many"}}], [{"units": {}, "context": 3}]])
def test_malformed_charges_fall_back_to_the_counts(charges):
    assert estimate_request_cost(Usage(10, charges=charges), MODEL) == estimate_request_cost(Usage(10), MODEL)


@pytest.mark.parametrize("prefix", ["models/", "google/"])
def test_a_prefix_is_ignored(prefix):
    assert estimate_request_cost(Usage(10), prefix + MODEL) == estimate_request_cost(Usage(10), MODEL) > 0


@pytest.mark.parametrize("model", [None, "", "home-made", "gemini-of-our-own", "\0\ud800"])
def test_an_unknown_model_has_no_price(model):
    assert estimate_request_cost(Usage(10), model) is None
