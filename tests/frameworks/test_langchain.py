import json

import pytest

from tests.formats.uploads import get_block_texts, parse_single_transcript
from tests.frameworks import scenario
from tests.frameworks.agents import build_langchain_agent

pytest.importorskip("langchain")
pytest.importorskip("langchain_openai")
load = pytest.importorskip("langchain_core.load")
messages = pytest.importorskip("langchain_core.messages")

SERIALIZERS = {
    "messages_to_dict": lambda state: json.dumps(messages.messages_to_dict(state["messages"])),
    "model_dump": lambda state: json.dumps([message.model_dump() for message in state["messages"]]),
    "json_lines": lambda state: "\n".join(message.model_dump_json() for message in state["messages"]),
    "dumps": lambda state: load.dumps(state["messages"]),
    "graph_state": load.dumps,
    "snapshot": lambda state: load.dumps({"values": state, "next": []}),
    "standard_blocks": lambda state: json.dumps(
        [message.model_dump() | {"content": message.content_blocks} for message in state["messages"]]
    ),
}


@pytest.fixture(scope="module")
def state(base_url):
    return build_langchain_agent(base_url).invoke({"messages": [{"role": "user", "content": scenario.PROMPT}]})


@pytest.mark.parametrize("serializer_name", SERIALIZERS)
def test_every_serialization_has_the_counts_of_the_scenario(state, serializer_name):
    transcript = parse_single_transcript(SERIALIZERS[serializer_name](state))
    assert (transcript.format, transcript.model, transcript.warnings) == ("langchain", scenario.MODEL, [])
    assert scenario.count_transcript(transcript) == scenario.EXPECTED_COUNTS
    assert (transcript.title, get_block_texts(transcript)[-1]) == (scenario.PROMPT, scenario.ANSWER)
