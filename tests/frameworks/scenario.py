"""One tool-calling run, as a loopback Chat Completions server answers it, and what any recording of it contains."""

import json
from http.server import BaseHTTPRequestHandler

from transcripts.analysis.pairing import pair_calls

MODEL = "gpt-4o"
API_KEY = "dummy"
INSTRUCTIONS = "You book ferries."
PROMPT = "Book the next ferry to Hydra."
ANSWER = "You are booked on the 11:30 ferry."
SOLD_OUT_ERROR = "The 09:00 ferry is sold out."
CALLS_BY_STEP = [
    [("list_ferries", {"port": "Hydra"}), ("get_fare", {"port": "Hydra"})],
    [("book_ferry", {"time": "09:00"})],
    [("book_ferry", {"time": "11:30"})],
    [],
]
EXPECTED_COUNTS = {
    "calls": [call for calls in CALLS_BY_STEP for call in calls],
    "statuses": ["ok", "ok", "error", "ok"],
    "exchanges": 4,
    "tokens": {"input": 1000, "output": 80, "thought": 40, "tool_use": 0, "cached": 200, "cache_written": 0},
}


def list_ferries(port: str) -> list[str]:
    """List today's departures."""
    return ["09:00", "11:30"]


def get_fare(port: str) -> dict[str, int]:
    """Get the fare in euros."""
    return {"fare": 38}


def build_booking_tool(error_class):
    """Each framework has its own exception for a failure that is reported to the model."""

    def book_ferry(time: str) -> str:
        """Book a seat."""
        if time == "09:00":
            raise error_class(SOLD_OUT_ERROR)
        return "Seat 12"

    return book_ferry


def count_transcript(transcript):
    return {
        "calls": [(block.name, block.arguments) for block in transcript.blocks if block.kind == "toolCall"],
        "statuses": [link.status for link in pair_calls(transcript).calls.values()],
        "exchanges": len(transcript.exchanges),
        "tokens": transcript.usage.get_counts(),
    }


def build_completion(step):
    calls = [
        {"id": f"call_{step}_{index}", "type": "function", "function": {"name": name, "arguments": json.dumps(value)}}
        for index, (name, value) in enumerate(CALLS_BY_STEP[step])
    ]
    message = {"role": "assistant"} | ({"content": None, "tool_calls": calls} if calls else {"content": ANSWER})
    return {
        "id": f"chatcmpl-{step}",
        "object": "chat.completion",
        "created": 1_790_000_000 + step,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": 100 * (step + 1),
            "completion_tokens": 30,
            "total_tokens": 100 * (step + 1) + 30,
            "prompt_tokens_details": {"cached_tokens": 50},
            "completion_tokens_details": {"reasoning_tokens": 10},
        },
    }


class CompletionHandler(BaseHTTPRequestHandler):
    """Selects the step by the number of responses in the request, so it has no state."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = sum(message["role"] == "assistant" for message in request["messages"])
        body = json.dumps(build_completion(step)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
