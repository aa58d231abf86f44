"""Any value in a framework's file can have any type."""

import pytest

from tests.formats import test_bedrock, test_chat_exports, test_frameworks, test_inspect
from tests.formats.uploads import parse_upload

DOCUMENTS = {
    "langchain": test_frameworks.LANGCHAIN_HISTORY,
    "pydantic-ai": test_frameworks.PYDANTIC_HISTORY,
    "model-messages": test_frameworks.MODEL_MESSAGES,
    "ui-messages": test_frameworks.UI_MESSAGES,
    "bedrock": [test_bedrock.REQUEST, test_bedrock.RESPONSE, *test_bedrock.STREAM],
    "inspect": test_inspect.LOG,
    "chatgpt": test_chat_exports.CHATGPT_TOOLS,
    "claude-ai": test_chat_exports.CLAUDE_BRANCHES,
}
REPLACEMENTS = (None, "x", -1, [], [{}], {}, {"type": []})


def iter_mutations(value):
    """Yield copies of `value`, each with one descendant replaced."""
    yield from REPLACEMENTS
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: mutation} for mutation in iter_mutations(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], mutation, *value[index + 1 :]] for mutation in iter_mutations(item))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_value_of_the_wrong_type_raises_no_exception(name, caplog):
    for mutation in iter_mutations(DOCUMENTS[name]):
        parse_upload({"a.json": mutation})
        assert not caplog.records, mutation
