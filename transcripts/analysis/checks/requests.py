"""Reports why OpenAI or Anthropic would refuse a request. The rules are in `request_rules`, shared with repair."""

import re
from collections.abc import Iterator

from transcripts.analysis.checks.context import CheckContext
from transcripts.analysis.checks.findings import CheckResults, SkipReason, Violation
from transcripts.analysis.request_rules.editor import Defect, RequestEditor, TooManyDefectsError
from transcripts.analysis.request_rules.registry import apply_request_rules
from transcripts.content.exchanges import Exchange
from transcripts.content.types import Block, Text, Thought, ToolResult
from transcripts.formats.rules import ApiRules

MAX_CHECKED_REQUESTS = 10  # each repeats the history, so checking all would be quadratic

_OPENAI_MODEL = re.compile(r"(?:ft:)?(?:gpt-(?!oss)|chatgpt|codex|o\d)")
_ANTHROPIC_MODEL = re.compile(r"(?:[\w.]*anthropic\.)?claude")


def check_request_rule(name: str, context: CheckContext) -> CheckResults:
    """Yield the outcomes of the check `name`. One pass over the request bodies serves all such checks."""
    if context.request_outcomes is None:
        context.request_outcomes = list(_check_request_bodies(context))
    return (outcome for check, outcome in context.request_outcomes if check == name)


def _check_request_bodies(context: CheckContext) -> Iterator[tuple[str, Violation | SkipReason]]:
    """Yield (check name, outcome) for the requests that are not known to have been accepted."""
    exchanges = context.transcript.exchanges
    sent = [index for index, exchange in enumerate(exchanges) if type(exchange.request) is dict]
    if not sent and context.function_steps:
        yield "bad-order", SkipReason("The provider's rules apply only to a request as it was sent.")
    last_accepted = max((index for index in sent if _is_accepted(exchanges[index])), default=-1)
    suspects = [index for index in sent if index > last_accepted or _is_refused(exchanges[index])]
    if len(suspects) > MAX_CHECKED_REQUESTS:
        yield "bad-order", SkipReason(f"Only the last {MAX_CHECKED_REQUESTS} unaccepted requests were checked.")
    seen: set[tuple[str, str]] = set()
    for index in reversed(suspects[-MAX_CHECKED_REQUESTS:]):
        editor = RequestEditor(exchanges, index, context.transcript.model)
        if not (_is_refused(exchanges[index]) or _is_vendor_model(context, editor.model)):
            yield "bad-order", SkipReason("The model is served by another provider, whose request rules may differ.")
            continue
        try:
            apply_request_rules(editor, context.rules)
        except TooManyDefectsError as error:
            yield "bad-order", SkipReason(f"{error} The rest of it was not checked.")
        for defect in editor.defects:
            if (key := (defect.path, defect.problem)) not in seen:
                seen.add(key)
                yield defect.check, _build_violation(context, defect, exchanges[index], index < last_accepted)


def _is_accepted(exchange: Exchange) -> bool:
    if exchange.status_code:
        return exchange.status_code < 400
    return exchange.response is not None and not exchange.error


def _is_refused(exchange: Exchange) -> bool:
    if exchange.status_code:
        return exchange.status_code in (400, 422)
    return "invalid_request" in (exchange.error or "")


def _is_vendor_model(context: CheckContext, model: str) -> bool:
    pattern = _ANTHROPIC_MODEL if ApiRules.ANTHROPIC_MESSAGES in context.rules else _OPENAI_MODEL
    return not model or bool(pattern.match(model))


def _build_violation(context: CheckContext, defect: Defect, exchange: Exchange, has_recovered: bool) -> Violation:
    steps = [step for step in context.function_steps if defect.call_id and step.call.id == defect.call_id]
    position = steps[-1].position if steps else _find_position(context, defect, exchange)
    blocks = enumerate(context.blocks if steps else ())
    related = [index for index, block in blocks if type(block) is ToolResult and block.call_id == defect.call_id]
    if has_recovered:
        return Violation("warning", position, f"{defect.message} A later request was accepted.", related)
    return Violation("error", position, defect.message, related)


def _find_position(context: CheckContext, defect: Defect, exchange: Exchange) -> int | None:
    """Return the position of the only block that fits `defect`, else of the last block of the request."""
    matches = [position for position, block in enumerate(context.blocks) if _has_defect(block, defect.check)]
    if len(matches) == 1:
        return matches[0]
    block_count = sum(len(message.blocks) for message in context.transcript.messages[: exchange.message_index])
    return block_count - 1 if block_count else None


def _has_defect(block: Block, check: str) -> bool:
    if type(block) is Thought:
        return check == "unpaired-reasoning" or (check == "missing-signature" and not block.signature)
    return type(block) is Text and check == "empty-content" and not block.text
