"""Finds the earlier block that is the source of each argument of a stored call."""

from dataclasses import dataclass

from django.db.models import Q

from transcripts.analysis.provenance import TraceableArgument, find_traceable_arguments, is_passed_to, is_source
from transcripts.content.types import Json, ToolCall
from transcripts.models import Block, Category
from transcripts.search import hits
from transcripts.search.query import SubstringQuery, WordQuery
from transcripts.storage.keys import build_row_key, get_transcript_key


@dataclass(frozen=True)
class ArgumentSource:
    argument: str
    value: Json
    text: str  # `value` as the source spells it
    block: Block | None  # the nearest earlier result or message that gives `value`
    unsourced: bool  # `value` is id-like, and has no source block

    @property
    def position(self) -> int | None:
        return self.block.position if self.block else None


def find_argument_sources(row: Block) -> list[ArgumentSource]:
    call = row.content
    values = find_traceable_arguments(call.arguments) if type(call) is ToolCall else []
    pairs = ((item, _find_source_block(row, item)) for item in values)
    return [
        ArgumentSource(item.argument, item.value, item.text, block, item.is_id_like and not block)
        for item, block in pairs
    ]


def _find_source_block(call: Block, value: TraceableArgument) -> Block | None:
    # The full-text index matches only whole words, so an id is unsourced only if a substring scan fails too.
    block = _find_nearest_match(call, value, WordQuery.parse_phrase(value.text))
    return (
        _find_nearest_match(call, value, SubstringQuery.parse(value.text)) if value.is_id_like and not block else block
    )


def _find_nearest_match(call: Block, value: TraceableArgument, query: WordQuery | SubstringQuery) -> Block | None:
    """Return the last block before `call` that gives `value`, except model output and results that echo their call."""
    rows = Block.objects.filter(Q(kind="toolResult") | ~Q(role="model"), pk__in=hits.find_earlier_matches(call, query))
    for row in rows.exclude(kind="toolCall").defer("preview").reverse().iterator(chunk_size=20):
        if is_source(row.content, value, is_prompt=row.category == Category.PROMPT) and not _is_echo(row, value):
            return row
    return None


def _is_echo(row: Block, value: TraceableArgument) -> bool:
    if "call" not in row.links:
        return False
    call_key = build_row_key(get_transcript_key(row.pk), row.links["call"])
    return is_passed_to(Block.objects.get(pk=call_key).content, value)
