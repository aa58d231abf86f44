"""Selects the rules for a request body."""

from collections.abc import Callable

from transcripts.analysis.request_rules import anthropic, chat, generate_content, interactions, responses
from transcripts.analysis.request_rules.editor import RequestEditor
from transcripts.formats.rules import ApiRules

_RULE_FUNCTIONS: dict[ApiRules, Callable[[RequestEditor], None]] = {
    ApiRules.ANTHROPIC_MESSAGES: anthropic.apply_rules,
    ApiRules.OPENAI_MESSAGES: chat.apply_rules,
    ApiRules.OPENAI_ITEMS: responses.apply_rules,
    ApiRules.GEMINI_CONTENTS: generate_content.apply_rules,
    ApiRules.GEMINI_STEPS: interactions.apply_rules,
}


def apply_request_rules(editor: RequestEditor, rules: ApiRules) -> None:
    for group, apply_rules in _RULE_FUNCTIONS.items():
        if group in rules:
            apply_rules(editor)
