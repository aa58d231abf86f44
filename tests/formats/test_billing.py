"""Costs of each vendor's responses, compared with genai-prices called directly."""

from datetime import UTC, datetime

import genai_prices
import pytest

from tests.formats.uploads import encode_json_lines, parse_single_transcript
from transcripts.analysis.pricing import CostEstimate, estimate_transcript_cost
from transcripts.exports.content import export_content

CLAUDE, GPT, GEMINI = "claude-opus-4-6", "gpt-6-sol", "gemini-3-flash-preview"


def calculate_price(model, context=None, time=None, **counts):
    usage = genai_prices.Usage(**counts)
    return float(genai_prices.calc_price(usage, model, price_context=context, genai_request_timestamp=time).total_price)


def estimate_cost(body):
    return estimate_transcript_cost(parse_single_transcript(body))


def assert_cost(body, expected_total, is_partial=False):
    assert estimate_cost(body) == CostEstimate(pytest.approx(expected_total), is_partial)


def build_claude_response(**usage):
    return {"role": "assistant", "model": CLAUDE, "content": "Hi", "stop_reason": "end_turn", "usage": usage}


def build_openai_response(*items, **fields):
    output = [*items, {"type": "message", "role": "assistant", "content": "Hi"}]
    return {"object": "response", "model": GPT, "output": output, "usage": {"input_tokens": 1000}} | fields


def build_gemini_response(model=GEMINI, part=None, candidate=None, **usage):
    candidate = {"content": {"parts": [part or {"text": "Hi"}]}, "finishReason": "STOP"} | (candidate or {})
    return {"candidates": [candidate], "modelVersion": model, "usageMetadata": usage}


def test_cache_lifetimes_searches_and_thinking():
    body = build_claude_response(
        cache_creation_input_tokens=900,
        cache_creation={"ephemeral_1h_input_tokens": 600},
        output_tokens=50,
        output_tokens_details={"thinking_tokens": 30},
        server_tool_use={"web_search_requests": 2},
    )
    counts = {"cache_write_tokens": 900, "cache_write_1h_tokens": 600, "output_tokens": 50, "web_searches": 2}
    assert_cost(body, calculate_price(CLAUDE, input_tokens=900, **counts))
    usage = parse_single_transcript(body).usage
    assert (usage.output, usage.thought) == (20, 30)


def test_the_batch_tier_is_a_discount():
    body = build_claude_response(input_tokens=1000, service_tier="batch")
    assert_cost(body, calculate_price(CLAUDE, input_tokens=1000) / 2)


def test_fast_mode_has_its_own_price():
    body = build_claude_response(input_tokens=1000, speed="fast") | {"model": "claude-opus-5"}
    expected_total = calculate_price("claude-opus-5", {"speed": "fast"}, input_tokens=1000)
    assert expected_total > calculate_price("claude-opus-5", input_tokens=1000)
    assert_cost(body, expected_total)


def test_each_iteration_has_its_own_model_and_tier():
    advisor = {"type": "advisor_message", "model": "claude-haiku-4-5", "input_tokens": 5000}
    step = {"type": "message", "input_tokens": 150_000}
    body = build_claude_response(input_tokens=300_000, iterations=[step, advisor, step])
    expected_total = 2 * calculate_price("claude-sonnet-4-5", input_tokens=150_000)
    expected_total += calculate_price("claude-haiku-4-5", input_tokens=5000)
    assert_cost(body | {"model": "claude-sonnet-4-5"}, expected_total)


def test_an_attempt_declined_before_any_output_has_no_known_price():
    iterations = [{"type": "message", "input_tokens": 500}, {"type": "fallback_message", "input_tokens": 400}]
    body = build_claude_response(input_tokens=400, iterations=iterations)
    assert_cost(body, calculate_price(CLAUDE, input_tokens=400), is_partial=True)


@pytest.mark.parametrize("tier", ["default", "flex", "priority"])
def test_openai_service_tiers_and_cache_writes(tier):
    usage = {"input_tokens": 1000, "input_tokens_details": {"cache_write_tokens": 600}}
    expected_total = calculate_price(GPT, {"service_tier": tier}, input_tokens=1000, cache_write_tokens=600)
    assert_cost(build_openai_response(service_tier=tier, usage=usage), expected_total)


def test_only_searches_have_a_fee():
    calls = [{"type": "web_search_call", "action": {"type": action}} for action in ("search", "open_page")]
    assert_cost(build_openai_response(*calls), calculate_price(GPT, input_tokens=1000, web_searches=1))


def test_a_generated_image_makes_the_cost_partial():
    body = build_openai_response({"type": "image_generation_call", "id": "a"})
    assert_cost(body, calculate_price(GPT, input_tokens=1000), is_partial=True)


def test_chat_audio():
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"audio_tokens": 80}}
    body = {"model": "gpt-audio", "choices": [{"message": {"content": "Hi"}}], "usage": usage}
    assert_cost(body, calculate_price("gpt-audio", input_tokens=100, input_audio_tokens=80))


def test_geminis_flex_tier():
    model = "gemini-3.8-flash-tts"
    expected_total = calculate_price(model, {"service_tier": "flex"}, input_tokens=1000)
    assert expected_total < calculate_price(model, input_tokens=1000)
    assert_cost(build_gemini_response(model, promptTokenCount=1000, trafficType="ON_DEMAND_FLEX"), expected_total)


def test_gemini_cached_audio():
    body = build_gemini_response(
        promptTokenCount=1000,
        promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 700}],
        cachedContentTokenCount=300,
        cacheTokensDetails=[{"modality": "AUDIO", "tokenCount": 200}],
    )
    counts = {"input_audio_tokens": 700, "cache_read_tokens": 300, "cache_audio_read_tokens": 200}
    assert_cost(body, calculate_price(GEMINI, input_tokens=1000, **counts))


@pytest.mark.parametrize(("model", "search_count"), [("gemini-2.5-flash", 1), (GEMINI, 2)])
def test_gemini_bills_a_search_per_prompt_or_per_query(model, search_count):
    candidate = {"groundingMetadata": {"webSearchQueries": ["a", "b"]}}
    body = build_gemini_response(model, candidate=candidate, promptTokenCount=10)
    assert_cost(body, calculate_price(model, input_tokens=10, web_searches=search_count))


def test_a_generated_image_is_priced_only_with_its_token_count():
    model, image = "gemini-3-pro-image-preview", {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    assert estimate_cost(build_gemini_response(model, image, candidatesTokenCount=1200)).total is None
    details = [{"modality": "IMAGE", "tokenCount": 1120}]
    body = build_gemini_response(model, image, candidatesTokenCount=1200, candidatesTokensDetails=details)
    assert_cost(body, calculate_price(model, output_tokens=1200, output_image_tokens=1120))


def test_an_interaction_has_modalities_searches_and_a_tier():
    usage = {
        "total_input_tokens": 100,
        "input_tokens_by_modality": [{"modality": "audio", "tokens": 60}],
        "grounding_tool_count": [{"type": "google_search", "count": 3}],
    }
    body = {"object": "interaction", "id": "a", "status": "completed", "steps": [], "model": GEMINI, "usage": usage}
    counts = {"input_tokens": 100, "input_audio_tokens": 60, "web_searches": 3}
    assert_cost(body | {"service_tier": "priority"}, calculate_price(GEMINI, **counts), is_partial=True)


def test_the_price_is_that_of_the_requests_date():
    model, time = "gemini-3.8-flash", datetime(2026, 12, 1, tzinfo=UTC)
    expected_total = calculate_price(model, time=time, input_tokens=1000)
    assert expected_total != calculate_price(model, input_tokens=1000)
    assert_cost(build_gemini_response(model, promptTokenCount=1000) | {"createTime": time.isoformat()}, expected_total)


def test_codex_requests_of_one_response_are_priced_separately_and_once():
    usage = {"input_tokens": 200_000, "output_tokens": 1}
    records = [{"type": "token_usage_record", "payload": {"response_id": id, "usage": usage}} for id in "aab"]
    event = {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}}
    body = encode_json_lines(
        {"type": "turn_context", "payload": {"model": GPT}},
        {"type": "response_item", "payload": {"role": "assistant", "content": "Hi"}},
        *records,
        {"type": "event_msg", "payload": event},
    )
    assert_cost(body, 2 * calculate_price(GPT, **usage))


def test_an_export_keeps_its_cost():
    transcript = parse_single_transcript(build_claude_response(input_tokens=1000, service_tier="batch"))
    assert estimate_cost("".join(export_content(transcript))) == estimate_transcript_cost(transcript)


def test_a_line_of_openais_batch_output_has_the_batch_price():
    line = {"custom_id": "a", "response": {"status_code": 200, "body": build_openai_response()}, "error": None}
    assert_cost(line, calculate_price(GPT, {"processing": "batch"}, input_tokens=1000))


def test_a_container_makes_the_cost_partial():
    body = build_openai_response({"type": "code_interpreter_call", "id": "a", "code": "1"})
    assert_cost(body, calculate_price(GPT, input_tokens=1000), is_partial=True)


def test_maps_grounding_makes_the_cost_partial():
    candidate = {"groundingMetadata": {"groundingChunks": [{"maps": {"title": "Pier"}}]}}
    body = build_gemini_response(candidate=candidate, promptTokenCount=1000)
    assert_cost(body, calculate_price(GEMINI, input_tokens=1000), is_partial=True)


@pytest.mark.parametrize("option", [{"speed": "warp"}, {"inference_geo": "us"}])
def test_a_surcharge_without_a_list_price_makes_the_cost_partial(option):
    body = build_claude_response(input_tokens=1000, **option)
    assert_cost(body, calculate_price(CLAUDE, input_tokens=1000), is_partial=True)


def test_a_discount_without_a_list_price_gives_no_cost():
    assert estimate_cost(build_openai_response(model="gpt-4o", service_tier="flex")).total is None


def test_a_search_without_a_list_price_makes_the_cost_partial():
    body = build_openai_response({"type": "web_search_call"}, model="gpt-3.5-turbo")
    assert_cost(body, calculate_price("gpt-3.5-turbo", input_tokens=1000), is_partial=True)


def test_a_bedrock_model_has_the_price_of_its_region():
    model = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    expected = genai_prices.calc_price(genai_prices.Usage(input_tokens=1000), model, provider_id="aws")
    assert_cost(build_claude_response(input_tokens=1000) | {"model": model}, float(expected.total_price))


def test_a_discount_applies_before_the_date_of_its_record():
    body = build_openai_response(model="gpt-5", service_tier="flex", created_at=1_760_000_000)
    assert_cost(body, calculate_price("gpt-5", input_tokens=1000) / 2)
