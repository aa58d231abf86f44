"""Filters, groups, errors and contrast on a library of scored trials with 50 blocks each."""

import json
from itertools import batched
from random import Random

from benchmarks.server import Server, measure_time
from transcripts.content.types import JsonObject

_CALLS_PER_TRIAL, _TRIALS_PER_TASK, _TRIALS_PER_UPLOAD = 24, 40, 500
_TOOLS = [f"{verb}_{noun}" for verb in ("get", "update") for noun in ("user", "order", "seat", "bag", "fare", "leg")]
_TOOLS_PER_TRIAL = 7
_ERRORS = ("no seat on flight FX{}", "order {} was not found", "the total is {}, not 90", "timed out after {} ms")
_QUERIES = {
    "filter by an attribute": "transcripts/?where=reward<1",
    "filter by two attributes and a tool": "transcripts/?where=reward<1&where=trial<20&tool=get_user",
    "sort by an attribute": "transcripts/?ordering=-attributes.task_id",
    "groups by task, with a mean": "groups/?by=task_id&metric=reward",
    "usage by day and model": "usage/",
    "errors": "errors/",
    "contrast": "contrast/?split=reward<1",
    "100 failed calls": "calls/?status=error",
}


def measure_triage(server: Server, transcripts: int) -> None:
    with measure_time(f"generate and import {transcripts:,} trials"):
        for numbers in batched(range(transcripts), _TRIALS_PER_UPLOAD, strict=False):
            server.upload_files([json.dumps([_build_trial(number) for number in numbers]).encode()])
    for label, path in _QUERIES.items():
        server.measure_get(label, f"/api/v1/{path}")
    server.measure_get("export as CSV", "/api/v1/export/csv/", 1)


def _build_trial(number: int) -> JsonObject:
    random = Random(number)
    task_id, trial = divmod(number, _TRIALS_PER_TASK)
    has_passed, tools = random.random() < 0.6, random.sample(_TOOLS, _TOOLS_PER_TRIAL)
    messages: list[JsonObject] = [{"role": "user", "content": f"Change the booking of task {task_id}."}]
    for index in range(_CALLS_PER_TRIAL):
        function = {"name": random.choice(tools), "arguments": json.dumps({"step": index})}
        is_failure = random.random() < (0.04 if has_passed else 0.1)
        result = (
            f"Error: {random.choice(_ERRORS).format(random.randrange(999))}" if is_failure else f"Step {index} done."
        )
        call = {"id": f"call_{number}_{index}", "type": "function", "function": function}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    messages.append({"role": "assistant", "content": "The booking is changed."})
    info = {f"setting_{index}": f"value {random.randrange(99)}" for index in range(7)}
    return {"task_id": task_id, "trial": trial, "reward": float(has_passed), "info": info, "traj": messages}
