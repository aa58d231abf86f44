"""A mock of the five APIs. It states their rules independently of the code under test."""

import json
import re
from base64 import urlsafe_b64decode
from http.server import BaseHTTPRequestHandler
from itertools import pairwise

SIGNATURE = "c2lnbmVk"


class RefusalError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RefusalError(message)


def validate_messages(body):
    seen_ids, open_ids = [], []
    for message in body["messages"]:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        result_ids = [block.get("tool_use_id") for block in blocks]
        require(blocks, "empty message")
        require(set(result_ids[: len(open_ids)]) == set(open_ids), "tool_use without tool_result immediately after")
        require(not any(result_ids[len(open_ids) :]), "unexpected tool_result")
        for block in blocks:
            require(block.get("text") != "", "empty text")
            require(block["type"] != "thinking" or block.get("signature") == SIGNATURE, "invalid signature")
            require(isinstance(block.get("input", {}), dict), "input is not a dictionary")
        open_ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        seen_ids += open_ids
    require(all(re.fullmatch(r"[a-zA-Z0-9_-]+", call_id) for call_id in seen_ids), "invalid id")
    require(len(set(seen_ids)) == len(seen_ids), "duplicate id")


def validate_chat(body):
    open_ids = []
    for message in body["messages"]:
        if message["role"] == "tool":
            require(message["tool_call_id"] in open_ids, "unexpected tool message")
            open_ids.remove(message["tool_call_id"])
            continue
        require(not open_ids, "tool_calls without tool messages")
        require(message.get("tool_calls") != [], "empty tool_calls")
        for index, call in enumerate(message.get("tool_calls", [])):
            require(len(call["id"]) <= 64 and call["id"] not in open_ids, "invalid id")
            require(isinstance(call["function"]["arguments"], str), "arguments are not a string")
            is_signed = call.get("extra_content") == {"google": {"thought_signature": SIGNATURE}}
            require(index or is_signed or "gemini" not in body["model"], "missing signature")
            open_ids.append(call["id"])
    require(not open_ids, "tool_calls without tool messages")


def validate_flat_items(items, call_key, result_type):
    open_ids = []
    for item in items:
        if item.get("type") == "function_call":
            open_ids.append(item[call_key])
        elif item.get("type") == result_type:
            require(item.get("call_id") in open_ids, "no call for this result")
            open_ids.remove(item["call_id"])
    require(not open_ids, "no result for a call")


def validate_responses(body):
    validate_flat_items(body["input"], "call_id", "function_call_output")
    for first, second in pairwise([{}, *body["input"], {}]):
        require((first.get("id") == "rs_1") == (second.get("id") == "fc_1"), "unpaired reasoning item")
        require(len(second.get("call_id", "")) <= 64, "call_id is too long")


def validate_interactions(body):
    validate_flat_items(body["input"], "id", "function_result")
    for first, second in pairwise(body["input"]):
        if second["type"] == "function_call" and first["type"] != "function_call":
            require(first.get("signature") == SIGNATURE, "missing signature")


def validate_contents(body):
    for before, content in pairwise([{"parts": []}, *body["contents"], {"parts": []}]):
        calls = [part for part in before["parts"] if "functionCall" in part]
        responses = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        expected = sorted((part["functionCall"].get("id"), part["functionCall"]["name"]) for part in calls)
        require(sorted((item.get("id"), item["name"]) for item in responses) == expected, "responses do not match")
        if calls:
            signature = urlsafe_b64decode(calls[0].get("thoughtSignature", ""))
            accepted = (b"signed", urlsafe_b64decode("skip_thought_signature_validator"))
            require(signature in accepted, "missing signature")


VALIDATORS = {
    "/messages": validate_messages,
    "/completions": validate_chat,
    "/responses": validate_responses,
    "/interactions": validate_interactions,
    ":generateContent": validate_contents,
}


class MockProvider(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, reply = 200, {"id": "accepted", "responseId": "accepted", "status": "completed"}
        try:
            next(validate for suffix, validate in VALIDATORS.items() if self.path.endswith(suffix))(body)
        except RefusalError as error:
            status, reply = 400, {"error": {"code": 400, "message": f"refused: {error}"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass
