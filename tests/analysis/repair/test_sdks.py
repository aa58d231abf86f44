"""The vendors' SDKs send each request to a mock on loopback, before and after its repair."""

import json

import pytest
from anthropic import Anthropic
from google import genai
from google.genai.types import Content
from openai import OpenAI

from tests.analysis.repair.cases import CASES, GEMINI, build_exchanges
from tests.analysis.repair.providers import MockProvider
from tests.loopback import start_mock_server
from transcripts.analysis.repair import repair_request


@pytest.fixture(scope="module")
def senders():
    with start_mock_server(MockProvider) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        url = server.url
        with (
            Anthropic(base_url=url, api_key="dummy") as anthropic,
            OpenAI(base_url=url, api_key="dummy") as openai,
            genai.Client(vertexai=False, api_key="dummy", http_options={"base_url": url}) as google,
        ):

            def generate_content(contents):
                parsed = [Content.model_validate_json(json.dumps(content)) for content in contents]
                return google.models.generate_content(model=GEMINI, contents=parsed)

            yield {
                "anthropic": anthropic.messages.create,
                "chat": openai.chat.completions.create,
                "gemini-chat": openai.chat.completions.create,
                "responses": openai.responses.create,
                "contents": generate_content,
                "interactions": google.interactions.create,
            }


@pytest.mark.parametrize(("api", "history", "response", "expected_checks"), CASES)
def test_the_original_is_refused_and_the_repair_is_accepted(senders, api, history, response, expected_checks):
    exchanges = build_exchanges(api, history, response)
    repair = repair_request(exchanges, 1)
    assert ([change.check for change in repair.changes], repair.unresolved) == (expected_checks, [])
    with pytest.raises(Exception, match="refused: "):
        senders[api](**exchanges[1].request)
    reply = senders[api](**repair.request)
    assert (reply.response_id if api == "contents" else reply.id) == "accepted"
