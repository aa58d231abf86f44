"""Writes a Claude Code log a line at a time, as a running agent does."""

import json
from itertools import count


class AgentLog:
    def __init__(self, path, session_id="session"):
        self.path, self.session_id, self.line_numbers = path, session_id, count()

    def build_line(self, role, content):
        line_id = f"{self.session_id}-{next(self.line_numbers)}"
        message = {"role": role, "content": content} | ({"id": line_id} if role == "assistant" else {})
        record = {"type": role, "uuid": line_id, "sessionId": self.session_id, "message": message}
        return json.dumps(record).encode() + b"\n"

    def append_bytes(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data)

    def append_prompt(self, text):
        self.append_bytes(self.build_line("user", text))

    def append_answer(self, text):
        self.append_bytes(self.build_line("assistant", [{"type": "text", "text": text}]))

    def append_call(self, call_id, command="ls"):
        call = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": f"{command} {call_id}"}}
        self.append_bytes(self.build_line("assistant", [call]))

    def append_result(self, call_id, text="done"):
        self.append_bytes(self.build_line("user", [{"type": "tool_result", "tool_use_id": call_id, "content": text}]))

    def append_turns(self, numbers):
        for number in numbers:
            self.append_prompt(f"Question {number}")
            self.append_call(f"call{number}")
            self.append_result(f"call{number}")
            self.append_answer(f"Answer {number}")
