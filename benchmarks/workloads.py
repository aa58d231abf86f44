"""A synthetic agent run of any length, and that run as a file of each format."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, count, product
from random import Random

from transcripts.content.types import Block, Json, JsonObject, Message, Text, Thought, ToolCall, ToolResult, Transcript
from transcripts.content.usage import Usage

MODEL = "gemini-3-pro"
TIME = "2026-03-01T09:00:00.000Z"

_SYLLABLES = [consonant + vowel for consonant in "tnsrldmkpbvg" for vowel in "aeiou"]
_TOOLS = {"read_file": "path", "search": "query", "run_tests": "target", "get_order": "id", "edit_file": "path"}


def build_vocabulary() -> list[str]:
    """About 50,000 words, the commonest first. A word's frequency is inverse to its rank."""
    return ["".join(word) for length in (1, 2, 3) for word in product(_SYLLABLES, repeat=length)][:50_000]


def build_conversation(blocks: int, seed: int) -> Transcript:
    """Exactly this many blocks, of about 1 KB each: prompts, thoughts, batches of calls, results and answers."""
    transcript = Transcript("interactions", title=f"Run {seed}", model=MODEL)
    for message in _RunGenerator(blocks, seed).iter_messages():
        if blocks <= 0:
            break
        del message.blocks[blocks:]
        blocks -= len(message.blocks)
        transcript.messages.append(message)
    return transcript


class _RunGenerator:
    def __init__(self, blocks: int, seed: int) -> None:
        self.random, self.ids, words = Random(seed), count(), build_vocabulary()
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        # Drawing whole sentences from a pool is ten times faster than drawing every word.
        self.sentences = [
            " ".join(self.random.choices(words, cum_weights=weights, k=14)).capitalize() + "."
            for _ in range(min(blocks * 4, 100_000) + 1)
        ]

    def build_text(self, max_sentences: int, separator: str = " ") -> str:
        return separator.join(self.random.choices(self.sentences, k=self.random.randint(1, max_sentences)))

    def iter_messages(self) -> Iterator[Message]:
        while True:
            yield Message("user", [Text(self.build_text(8))])
            for _ in range(self.random.randint(1, 8)):
                calls = [self.build_call() for _ in range(self.random.choice((1, 1, 1, 2, 3)))]
                yield self.build_response(*calls)
                yield Message("tool", [self.build_result(call) for call in calls])
            points = self.build_text(8, "\n- ")
            yield self.build_response(Text(f"## Summary\n\n{self.build_text(20)}\n\n- {points}"))

    def build_response(self, *blocks: Block) -> Message:
        thought = Thought([Text(f"**Next step**\n\n{self.build_text(16)}")], signature=self.random.randbytes(48).hex())
        usage = Usage(self.random.randint(1000, 90_000), self.random.randint(20, 900))
        return Message("model", [thought, *blocks], model=MODEL, usage=usage)

    def build_call(self) -> ToolCall:
        name, argument = self.random.choice(list(_TOOLS.items()))
        return ToolCall(
            f"call_{next(self.ids)}", {argument: self.build_text(1), "limit": self.random.randrange(99)}, name=name
        )

    def build_result(self, call: ToolCall) -> ToolResult:
        if self.random.random() < 0.03:
            return ToolResult(call.id, f"Error: {self.build_text(2)}", name=call.name, is_error=True)
        return ToolResult(call.id, self.build_text(48, "\n"), name=call.name)


def _encode_document(**fields: Json) -> bytes:
    return json.dumps(fields).encode()


def _encode_lines(lines: Iterable[Json]) -> bytes:
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def _join_text(blocks: list[Block], kind: type[Text | Thought] = Text) -> str:
    if kind is Thought:
        return "".join(_join_text(block.summary) for block in blocks if type(block) is Thought)
    return "".join(block.text for block in blocks if type(block) is Text)


def _get_calls(message: Message) -> list[ToolCall]:
    return [block for block in message.blocks if type(block) is ToolCall]


def _get_results(message: Message) -> list[ToolResult]:
    return [block for block in message.blocks if type(block) is ToolResult]


def _iter_steps(run: Transcript) -> Iterator[tuple[Message, list[ToolResult]]]:
    """Each message of the user or the model, with the results that follow it."""
    for message, following in zip(run.messages, [*run.messages[1:], Message("user")], strict=False):
        if message.role != "tool":
            yield message, _get_results(following)


def _serialize_usage(message: Message, input: str, output: str) -> JsonObject | None:
    return {input: message.usage.input, output: message.usage.output} if message.usage else None


def _serialize_by_type(block: Block, **serializers: Callable[..., JsonObject]) -> JsonObject:
    return serializers[type(block).__name__.lower().removeprefix("tool")](block)


def _to_union(block: Block) -> JsonObject:
    return _serialize_by_type(
        block,
        text=lambda b: {"text": {"text": b.text}},
        thought=lambda b: {"thought": {"signature": b.signature, "summary": list(map(_to_union, b.summary))}},
        call=lambda b: {"toolCall": {"id": b.id, "functionCall": {"name": b.name, "arguments": b.arguments}}},
        result=lambda b: {
            "toolResult": {
                "callId": b.call_id,
                "functionResult": {"name": b.name, "stringResult": b.value, "isError": b.is_error},
            }
        },
    )


def _to_step(block: Block, role: str) -> JsonObject:
    wrapper = "user_input" if role == "user" else "model_output"
    return _serialize_by_type(
        block,
        text=lambda b: {"type": wrapper, "content": [{"type": "text", "text": b.text}]},
        thought=lambda b: {
            "type": "thought",
            "signature": b.signature,
            "summary": [{"type": "text", "text": _join_text(b.summary)}],
        },
        call=lambda b: {"type": "function_call", "id": b.id, "name": b.name, "arguments": b.arguments},
        result=lambda b: (
            {"type": "function_result", "call_id": b.call_id, "name": b.name}
            | {"result": b.value, "is_error": b.is_error}
        ),
    )


def _to_part(block: Block) -> JsonObject:
    return _serialize_by_type(
        block,
        text=lambda b: {"text": b.text},
        thought=lambda b: {"text": _join_text(b.summary), "thought": True},
        call=lambda b: {"functionCall": {"id": b.id, "name": b.name, "args": b.arguments}, "thoughtSignature": "c2ln"},
        result=lambda b: {
            "functionResponse": {
                "id": b.call_id,
                "name": b.name,
                "response": {"error" if b.is_error else "output": b.value},
            }
        },
    )


def _to_content(message: Message) -> JsonObject:
    return {"role": "model" if message.role == "model" else "user", "parts": list(map(_to_part, message.blocks))}


def _to_item(block: Block, role: str) -> JsonObject:
    speaker, kind = ("user", "input_text") if role == "user" else ("assistant", "output_text")
    return _serialize_by_type(
        block,
        text=lambda b: {"type": "message", "role": speaker, "content": [{"type": kind, "text": b.text}]},
        thought=lambda b: (
            {"type": "reasoning", "encrypted_content": b.signature}
            | {"summary": [{"type": "summary_text", "text": _join_text(b.summary)}]}
        ),
        call=lambda b: {"type": "function_call", "call_id": b.id, "name": b.name, "arguments": json.dumps(b.arguments)},
        result=lambda b: {"type": "function_call_output", "call_id": b.call_id, "output": b.value},
    )


def _to_anthropic(message: Message, blocks: list[Block]) -> JsonObject:
    serializers: dict[str, Callable[..., JsonObject]] = {
        "text": lambda b: {"type": "text", "text": b.text},
        "thought": lambda b: {"type": "thinking", "thinking": _join_text(b.summary), "signature": b.signature},
        "call": lambda b: {"type": "tool_use", "id": b.id, "name": b.name, "input": b.arguments},
        "result": lambda b: (
            {"type": "tool_result", "tool_use_id": b.call_id} | {"content": b.value, "is_error": b.is_error}
        ),
    }
    role = "assistant" if message.role == "model" else "user"
    return {"role": role, "content": [_serialize_by_type(block, **serializers) for block in blocks]}


def _to_chat(run: Transcript) -> Iterator[JsonObject]:
    for message, results in _iter_steps(run):
        yield {
            "role": "assistant" if message.role == "model" else "user",
            "content": _join_text(message.blocks) or None,
            "reasoning_content": _join_text(message.blocks, Thought) or None,
            "tool_calls": [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
                for c in _get_calls(message)
            ],
        }
        yield from ({"role": "tool", "tool_call_id": result.call_id, "content": result.value} for result in results)


def _to_gemini_cli(run: Transcript) -> Iterator[JsonObject]:
    """As the CLI does, this writes a model's message before and after its tools run, and each result twice."""
    yield {"sessionId": run.title, "projectHash": "0f3a", "startTime": TIME}
    for n, (message, results) in enumerate(_iter_steps(run)):
        line: JsonObject = {"id": f"m{n}", "timestamp": TIME, "type": "user", "content": _join_text(message.blocks)}
        if message.role == "model":
            line |= {"type": "gemini", "model": MODEL, "tokens": _serialize_usage(message, "input", "output")}
            line["thoughts"] = [{"subject": "", "description": _join_text(message.blocks, Thought), "timestamp": TIME}]
        yield line
        records = [
            {"id": call.id, "name": call.name, "args": call.arguments, "timestamp": TIME}
            | ({"result": [_to_part(result)], "status": "error" if result.is_error else "success"} if result else {})
            for call, result in zip(_get_calls(message), [*results, None, None, None], strict=False)
        ]
        if records:
            yield line | {"toolCalls": records}
            yield {"id": f"r{n}", "timestamp": TIME, "type": "user", "content": list(map(_to_part, results))}


def _to_adk(message: Message, n: int) -> JsonObject:
    event = {"id": f"e{n}", "invocationId": "i1", "author": "user" if message.role == "user" else "agent"}
    usage = _serialize_usage(message, "promptTokenCount", "candidatesTokenCount")
    actions: JsonObject = {"stateDelta": {}, "artifactDelta": {}}
    return event | {"timestamp": 1.7e9 + n, "content": _to_content(message), "usageMetadata": usage, "actions": actions}


def _to_chunk(block: Block, role: str) -> JsonObject:
    part = _to_part(block)
    return {"role": "model" if role == "model" else "user", "isThought": part.pop("thought", False)} | part


def _to_atif(message: Message, results: list[ToolResult]) -> JsonObject:
    calls = [{"tool_call_id": c.id, "function_name": c.name, "arguments": c.arguments} for c in _get_calls(message)]
    return {
        "source": "agent" if message.role == "model" else "user",
        "message": _join_text(message.blocks),
        "reasoning_content": _join_text(message.blocks, Thought),
        "tool_calls": calls,
        "observation": {"results": [{"source_call_id": r.call_id, "content": r.value} for r in results]},
        "metrics": _serialize_usage(message, "prompt_tokens", "completion_tokens"),
    }


def _to_codex(run: Transcript) -> Iterator[JsonObject]:
    def build_line(type: str, **payload: Json) -> JsonObject:
        return {"timestamp": TIME, "type": type, "payload": payload}

    yield build_line("session_meta", id=run.title)
    yield build_line("turn_context", model=MODEL)
    for n, message in enumerate(run.messages):
        for block in message.blocks:
            yield build_line("response_item") | {"payload": _to_item(block, message.role)}
        if usage := _serialize_usage(message, "input_tokens", "output_tokens"):
            info = {"last_token_usage": usage, "total_token_usage": {"total_tokens": n}}
            yield build_line("event_msg") | {"payload": {"type": "token_count", "info": info}}


def _to_claude_code(run: Transcript) -> Iterator[JsonObject]:
    for n, message in enumerate(run.messages):
        reply = {"id": f"msg_{n}", "model": MODEL, "usage": _serialize_usage(message, "input_tokens", "output_tokens")}
        for index, block in enumerate(message.blocks):
            body = _to_anthropic(message, [block]) | (reply if message.usage else {})
            yield {"type": body["role"], "uuid": f"{n}.{index}", "sessionId": "s1", "timestamp": TIME, "message": body}


def _serialize_blocks(run: Transcript, serialize: Callable[[Block, str], JsonObject]) -> list[JsonObject]:
    return [serialize(block, message.role) for message in run.messages for block in message.blocks]


def _to_turn(message: Message) -> JsonObject:
    return {"role": message.role, "contentList": {"contents": list(map(_to_union, message.blocks))}}


WRITERS: dict[str, Callable[[Transcript], bytes]] = {
    "turnview": lambda run: _encode_document(turnview=1, title=run.title, turns=list(map(_to_turn, run.messages))),
    "interactions": lambda run: _encode_document(
        id=run.title, model=MODEL, status="completed", steps=_serialize_blocks(run, _to_step)
    ),
    "gemini-cli": lambda run: _encode_lines(_to_gemini_cli(run)),
    "adk": lambda run: _encode_document(id=run.title, appName="shop", events=list(map(_to_adk, run.messages, count()))),
    "ai-studio": lambda run: _encode_document(
        runSettings={"model": MODEL}, chunkedPrompt={"chunks": _serialize_blocks(run, _to_chunk)}
    ),
    "generate-content": lambda run: _encode_document(model=MODEL, contents=list(map(_to_content, run.messages))),
    "atif": lambda run: _encode_document(
        schema_version="ATIF-v1.6", steps=[_to_atif(*pair) for pair in _iter_steps(run)]
    ),
    "codex": lambda run: _encode_lines(_to_codex(run)),
    "claude-code": lambda run: _encode_lines(_to_claude_code(run)),
    "openai-chat": lambda run: _encode_document(model=MODEL, messages=list(_to_chat(run))),
    "openai-responses": lambda run: _encode_document(model=MODEL, input=_serialize_blocks(run, _to_item)),
    "anthropic": lambda run: _encode_document(model=MODEL, messages=[_to_anthropic(m, m.blocks) for m in run.messages]),
}
