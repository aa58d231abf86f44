import asyncio

import pytest

from tests.formats.uploads import get_block_texts, parse_single_transcript
from tests.frameworks import scenario
from tests.frameworks.agents import build_pydantic_agent

pytest.importorskip("pydantic_ai")


async def run_agent(base_url):
    async with build_pydantic_agent(base_url) as agent:
        return await agent.run(scenario.PROMPT)


@pytest.fixture(scope="module")
def transcript(base_url):
    return parse_single_transcript(asyncio.run(run_agent(base_url)).all_messages_json())


def test_the_history_has_the_counts_of_the_scenario(transcript):
    assert (transcript.format, transcript.model, transcript.warnings) == ("pydantic-ai", scenario.MODEL, [])
    assert scenario.count_transcript(transcript) == scenario.EXPECTED_COUNTS


def test_repeated_instructions_are_one_message(transcript):
    texts = get_block_texts(transcript)
    assert (texts[:2], texts[-1]) == ([scenario.INSTRUCTIONS, scenario.PROMPT], scenario.ANSWER)
    assert texts.count(scenario.INSTRUCTIONS) == 1


def test_every_exchange_has_times_and_a_response(transcript):
    for exchange in transcript.exchanges:
        assert exchange.started_at
        assert exchange.duration_ms > 0
        assert transcript.messages[exchange.message_index].role == "model"
