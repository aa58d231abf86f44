"""Generates random agent logs. Some of their records change earlier turns, and so defeat a checkpoint."""

from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

_TOOLS = ["Edit", "Edit", "Edit", "Bash", "Bash", "Bash", *(f"tool{index}" for index in range(14))]


class LogGenerator:
    """`disorder` scales the probability of the records that can reach into earlier turns."""

    def __init__(self, seed, disorder):
        self.random, self.disorder, self.numbers = Random(seed), disorder, count()
        self.time, self.call_ids, self.ids, self.records = datetime(2026, 9, 1, tzinfo=UTC), [], [], []

    def generate_log(self, turn_count):
        self.add_header()
        for _ in range(turn_count):
            self.add_prompt(f"Prompt {next(self.numbers)}")
            self.add_noise()
            for _ in range(self.random.randrange(4)):
                self.add_step([self.build_call() for _ in range(self.random.choice((1, 1, 3)))])
                self.add_noise()
            if self.is_drawn(0.9):
                self.add_answer(self.random.choice(["Done.", "Sorry, that failed.", "", "```tool_code\nrun()\n```"]))
            self.add_noise()
        return self.records

    def is_drawn(self, probability):
        return self.random.random() < probability

    def is_disordered(self):
        return self.is_drawn(0.02 * self.disorder)

    def get_timestamp(self):
        self.time += timedelta(milliseconds=-60_000 if self.is_disordered() else self.random.randrange(3000))
        return self.time.isoformat()

    def create_id(self):
        self.ids.append(f"id{next(self.numbers)}")
        return self.ids[-1]

    def build_call(self):
        """Return the id, name, arguments, output (None if there is none) and whether it failed."""
        is_reused = self.call_ids and self.is_disordered()
        self.call_ids.append(self.random.choice(self.call_ids) if is_reused else f"call{next(self.numbers)}")
        has_failed = self.is_drawn(0.3)
        output = f"Error: {self.random.choice(['denied', 'timeout'])}" if has_failed else "ok"
        arguments = {"file_path": f"file{self.random.randrange(2)}.py"}
        call_id = None if self.is_disordered() else self.call_ids[-1]
        return call_id, self.random.choice(_TOOLS), arguments, output if self.is_drawn(0.95) else None, has_failed

    def choose_call_id(self):
        return self.random.choice([*self.call_ids[-8:], "unknown", None])

    def choose_model(self, usual, other):
        return self.random.choice([other, "unpriced"]) if self.is_disordered() else usual

    def draw_tokens(self):
        """Return the input, cached and output tokens."""
        return (
            (size := self.random.randrange(1, 9) * 5000),
            self.random.choice((0, size - 99)),
            self.random.randrange(99),
        )


class ClaudeCodeGenerator(LogGenerator):
    def add_line(self, type, **fields):
        envelope = {"uuid": self.create_id(), "sessionId": "s1", "timestamp": self.get_timestamp(), "cwd": "/app"}
        self.records.append({"type": type, **envelope, **fields})

    def add_user_line(self, content, **fields):
        self.add_line("user", message={"role": "user", "content": content}, **fields)

    def add_reply(self, blocks, stop_reason):
        size, cached, output = self.draw_tokens()
        usage = {"input_tokens": size - cached, "cache_read_input_tokens": cached, "output_tokens": output}
        message = {"id": f"msg{0 if self.is_disordered() else next(self.numbers)}", "role": "assistant", "usage": usage}
        message |= {"model": self.choose_model("claude-sonnet-4-5", "claude-opus-4-1"), "stop_reason": stop_reason}
        for block in blocks:
            self.add_line("assistant", message=message | {"content": [block]})

    def add_header(self):
        self.records.append({"type": "file-history-snapshot", "messageId": "m"})

    def add_prompt(self, text):
        if self.is_drawn(0.3):
            self.add_line("queue-operation", operation="enqueue", content=text)
            self.add_line("queue-operation", operation="dequeue")
        self.add_user_line(f"<system-reminder>Be brief.</system-reminder>{text}" if self.is_drawn(0.3) else text)

    def add_step(self, calls):
        self.add_reply(
            [{"type": "tool_use", "id": id, "name": name, "input": input} for id, name, input, *_ in calls], "tool_use"
        )
        for id, _, _, output, has_failed in calls:
            if output:
                result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": has_failed}
                self.add_user_line([result], toolUseResult={"agentId": f"agent-{id}"} if self.is_drawn(0.1) else {})

    def add_answer(self, text):
        self.add_reply(
            [{"type": "text", "text": text}], self.random.choice(["end_turn", "end_turn", "max_tokens", None])
        )

    def add_noise(self):
        error = {"role": "assistant", "model": "<synthetic>", "content": "API Error: overloaded"}
        operation = self.random.choice(["enqueue", "enqueue", "remove", "popAll"])
        harmless = [
            lambda: self.add_line("queue-operation", operation=operation, content="Also this"),
            lambda: self.add_line(self.random.choice(["summary", "ai-title"]), summary="Summary", aiTitle="Title"),
            lambda: self.add_line("system", subtype="compact_boundary", content="Compacted"),
            lambda: self.add_user_line([{"type": "image", "source": {"type": "base64", "data": "AAAA"}}]),
            lambda: self.add_user_line([{"type": "text", "text": 7}]),
        ]
        disruptive = [
            lambda: self.add_user_line("[Request interrupted by user]"),
            lambda: self.add_user_line(
                [{"type": "tool_result", "tool_use_id": self.choose_call_id(), "content": "late"}]
            ),
            lambda: self.add_line("assistant", message=error, isApiErrorMessage=True),
            lambda: self.add_line("progress", data={"agentId": "agent"}, parentToolUseID=self.choose_call_id()),
            lambda: self.add_line("result", usage={"input_tokens": 1, "output_tokens": 9999}),
            lambda: self.add_line("mode", sessionId="s2"),
            lambda: self.records.append(self.random.choice(self.records)),
        ]
        add_random_records(self, harmless, disruptive)


class CodexGenerator(LogGenerator):
    def add_line(self, kind, /, **payload):
        self.records.append({"timestamp": self.get_timestamp(), "type": kind, "payload": payload})

    def add_message(self, role, text):
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        self.add_line("response_item", type="message", role=role, content=[part])

    def add_usage(self):
        size, cached, output = self.draw_tokens()
        usage = {"input_tokens": size, "cached_input_tokens": cached, "output_tokens": output}
        info = {"last_token_usage": usage, "total_token_usage": {"total_tokens": next(self.numbers)}}
        self.add_line("event_msg", type="token_count", info=info)
        self.last_usage = self.records[-1]
        if self.is_drawn(0.3):
            self.add_line("token_usage_record", response_id=self.create_id(), usage=usage)

    def add_header(self):
        self.add_line("session_meta", id="s1", instructions="Follow the rules.", cwd="/app")
        self.last_usage = {"type": "world_state"}

    def add_prompt(self, text):
        self.add_line("turn_context", model=self.choose_model("gpt-5", "gpt-5-mini"))
        self.add_message("user", text)
        self.records.append(self.last_usage)

    def add_step(self, calls):
        for id, name, arguments, *_ in calls:
            self.add_line("response_item", type="function_call", call_id=id, name=name, arguments=arguments)
        if self.is_drawn(0.9):
            self.add_usage()
        for id, _, _, output, has_failed in calls:
            if output:
                self.add_line("event_msg", type="exec_command_end", call_id=id, exit_code=int(has_failed))
                self.add_line("response_item", type="function_call_output", call_id=id, output=output)

    def add_answer(self, text):
        self.add_message("assistant", text)
        self.add_usage()

    def add_noise(self):
        harmless = [
            lambda: self.add_line("event_msg", type="thread_name_updated", thread_name=self.create_id()),
            lambda: self.add_line("event_msg", type="turn_aborted"),
            lambda: self.add_line("response_item", type="web_search_call", status="completed", action={"query": "q"}),
            lambda: self.add_line("compacted", message="Compacted"),
        ]
        disruptive = [
            lambda: self.add_line("event_msg", type="thread_rolled_back", num_turns=self.random.randint(1, 2)),
            lambda: self.add_line("event_msg", type="exec_command_end", call_id=self.choose_call_id(), exit_code=1),
            lambda: self.add_line(
                "response_item", type="function_call_output", call_id=self.choose_call_id(), output=""
            ),
            lambda: self.add_line("event_msg", type="error", message="Stream disconnected"),
            lambda: self.add_message("developer", "Follow the rules."),
            self.add_usage,
        ]
        add_random_records(self, harmless, disruptive)


class GeminiCliGenerator(LogGenerator):
    def add_message(self, type, content, **fields):
        self.records.append(
            {"id": self.create_id(), "timestamp": self.get_timestamp(), "type": type, "content": content} | fields
        )
        if self.is_drawn(0.3):
            self.records.append({"$set": {"lastUpdated": self.get_timestamp()}})

    def add_response(self, content, **fields):
        tokens = dict(zip(("input", "cached", "output"), self.draw_tokens(), strict=True))
        model = self.choose_model("gemini-3-pro-preview", "gemini-2.5-flash")
        self.add_message("gemini", content, model=model, tokens=tokens, **fields)

    def add_header(self):
        self.records.append({"sessionId": "s1", "projectHash": "0f3a"})

    def add_prompt(self, text):
        self.add_message("user", text)

    def add_step(self, calls):
        records, parts = [], []
        for id, name, arguments, output, has_failed in calls:
            records.append({"id": id, "name": name, "args": arguments, "timestamp": self.get_timestamp()})
            if output:
                parts.append({"functionResponse": {"id": id, "name": name, "response": {"output": output}}})
                records[-1] |= {"result": parts[-1:], "status": "error" if has_failed else "success"}
        self.add_response("", toolCalls=records)
        self.add_message("user", parts)

    def add_answer(self, text):
        self.add_response(text)

    def add_noise(self):
        id, messages = self.random.choice(self.ids[-8:]), [record for record in self.records if "id" in record]
        signature = self.random.choice(["c2lnbmVk", "skip_thought_signature_validator"])
        harmless = [
            lambda: self.records.append({"$set": {"summary": f"Summary {id}"}}),
            lambda: self.add_message("info", "Update available"),
            lambda: self.records.append(messages[-1] | {"content": "Edited"}),
        ]
        disruptive = [
            lambda: self.records.append({"$rewindTo": id}),
            lambda: self.records.append({"$patch": {"id": id, "content": "Patched"}}),
            lambda: self.records.append({"$patch": {"removeIds": [id]}}),
            lambda: self.records.append({"$patch": {"orderIds": [self.ids[-1], id]}}),
            lambda: self.records.append({"$set": {"messages": messages[-3:]}}),
            lambda: self.add_message("error", "Quota exceeded"),
            lambda: self.add_message("user", "Why did you write tool_code?"),
            lambda: self.add_response([{"text": "Signed", "thoughtSignature": signature}]),
        ]
        add_random_records(self, harmless, disruptive)


def add_random_records(generator, harmless, disruptive):
    if generator.is_drawn(0.25):
        generator.random.choice(harmless)()
    if generator.is_drawn(0.1 * generator.disorder):
        generator.random.choice(disruptive)()


GENERATORS = {"claude-code": ClaudeCodeGenerator, "codex": CodexGenerator, "gemini-cli": GeminiCliGenerator}
