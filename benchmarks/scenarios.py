"""What people wait for, through the pages, the API and the command line."""

import json
from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import cycle
from random import Random
from time import perf_counter

import httpx
from PIL import Image

from benchmarks.framework_workloads import FRAMEWORK_WRITERS
from benchmarks.server import Server, measure_median, measure_time, report_value
from benchmarks.workloads import WRITERS, build_conversation, build_vocabulary
from transcripts.content.types import Message, Text, Transcript

COMMONEST, RARE = build_vocabulary()[0], build_vocabulary()[-1]
_serialize_run = WRITERS["interactions"]


def measure_transcript(server: Server, blocks: int) -> None:
    files = [_serialize_run(build_conversation(blocks, seed)) for seed in range(3 if blocks < 100_000 else 1)]
    ids: list[str] = []
    measure_median(
        f"import, {len(files[0]) / 1e6:.1f} MB",
        lambda run: ids.append(server.upload_files([files[run]])[0]["id"]),
        len(files),
    )
    server.report_memory("peak memory")
    page, api = f"/transcripts/{ids[0]}/", f"/api/v1/transcripts/{ids[0]}/"
    measure_median(
        "page, at a random position", lambda run: server.download_url(f"{page}?at={Random(run).randrange(blocks)}"), 25
    )
    server.measure_get("find, a rare substring", f"{page}find/?q={RARE[1:]}")
    server.measure_get("find, the commonest word", f"{page}find/?q={COMMONEST}")
    server.measure_get("chain", f"{page}chain/")
    server.measure_get("chain, errors only", f"{page}chain/?status=error")
    last_call = server.http.get(f"{api}blocks/?kind=toolCall&start={blocks - 40}").json()["results"][-1]["position"]
    server.measure_get("a late call with its sources", f"{api}calls/{last_call}/")
    server.measure_get("100 blocks over REST", f"{api}blocks/?start={blocks // 2}")
    for kind in ("original", "content", "interaction", "markdown", "calls", "html"):
        server.measure_get(f"export {kind}", f"{api}export/{kind}/", 3)
    server.measure_get("export content, redacted", f"{api}export/content/?redact=true", 3)
    if len(ids) > 1:
        server.measure_get("compare with another run", f"/compare/?a={ids[0]}&b={ids[1]}", 1)
    server.measure_command("turnview export", "export", ids[0], "content")
    with measure_time("delete"):
        server.http.delete(api).raise_for_status()
    (path := server.directory / "run.json").write_bytes(files[0])
    server.measure_command("turnview check", "check", path)
    server.measure_command("turnview import", "import", path)


def measure_formats(server: Server) -> None:
    runs = [build_conversation(20_000, seed) for seed in range(3)]
    for name, write in (WRITERS | FRAMEWORK_WRITERS).items():
        times = []
        for data in map(write, runs):
            start_time = perf_counter()
            (stored,) = server.upload_files([data])
            times.append(perf_counter() - start_time)
            server.http.delete(f"/api/v1/transcripts/{stored['id']}/").raise_for_status()
        report_value(f"import 20,000 blocks of {name}, {len(data) / 1e6:.0f} MB", sorted(times)[1] * 1000)


def _iter_short_runs(seed: int) -> Iterator[bytes]:
    """Files of exactly 50 blocks, all different, cut from one long run."""
    messages = build_conversation(50_000, seed).messages
    starts = [index for index, message in enumerate(messages[:-60]) if message.role == "user"]
    for number, start in enumerate(cycle(starts)):
        run, remaining_count = [Message("user", [Text(f"Task {seed} {number}")])], 49
        for message in messages[start + 1 : start + 60]:
            if remaining_count:
                run.append(
                    Message(message.role, message.blocks[:remaining_count], model=message.model, usage=message.usage)
                )
                remaining_count -= len(run[-1].blocks)
        yield _serialize_run(Transcript("interactions", run))


def measure_library(server: Server, transcripts: int) -> None:
    total_seconds = 0.0
    for thousand in range(transcripts // 1000):
        runs = _iter_short_runs(thousand)
        for batch in [[next(runs) for _ in range(100)] for _ in range(10)]:
            start_time = perf_counter()
            server.upload_files(batch, tag=f"set-{thousand}")
            total_seconds += perf_counter() - start_time
    report_value("import, for each 1,000 transcripts of 50 blocks", total_seconds / (transcripts // 1000) * 1000)
    for label, url in {
        "library page": "/",
        "library page, by tag": "/?tag=set-0",
        "library page, by tool and errors, sorted": "/?tool=search&has_errors=true&ordering=-calls",
        "library page, searching a rare word": f"/?q={RARE}",
        "library page, searching the commonest word": f"/?q={COMMONEST}",
        "search over REST, a rare word": f"/api/v1/search/?q={RARE}&page_size=20",
        "search over REST, the commonest word": f"/api/v1/search/?q={COMMONEST}&page_size=20",
        "search over REST, the commonest word, oldest tag": f"/api/v1/search/?q={COMMONEST}&page_size=20&tag=set-0",
        "search over REST, a phrase of common words": f'/api/v1/search/?q="{COMMONEST} {COMMONEST}"&page_size=20',
        "transcripts that hold the commonest word": f"/api/v1/transcripts/?q={COMMONEST}&page_size=20",
        "the filters' choices": "/facets/",
        "tools page": "/tools/",
    }.items():
        server.measure_get(label, url)
    server.report_memory("memory before exporting", "VmRSS")
    server.measure_get("export it all", "/api/v1/export/", 1)
    server.report_memory("memory after exporting", "VmRSS")


def measure_large_values(server: Server) -> None:
    def build_image(number: int) -> dict[str, object]:
        buffer = BytesIO()
        Image.effect_noise((200, 150), number + 1).resize((1600, 1200)).convert("RGB").save(buffer, "JPEG", quality=60)
        return {"image": {"data": b64encode(buffer.getvalue()).decode()}}

    pictures = json.dumps([build_image(number) for number in range(500)]).encode()
    with measure_time(f"import 500 images, {len(pictures) / 1e6:.0f} MB"):
        id = server.upload_files([pictures])[0]["id"]
    server.measure_get("their page", f"/transcripts/{id}/?at=250")
    uris = [
        block["content"]["image"]["uri"]
        for block in server.http.get(f"/api/v1/transcripts/{id}/blocks/").json()["results"]
    ]
    for label in ("a preview, the first time", "a preview, again"):
        measure_median(label, lambda run: server.download_url(uris[run].replace("/original/", "/preview/")))
    server.measure_get("their content export", f"/api/v1/transcripts/{id}/export/content/", 3)
    log = "\n".join(block.text for block in build_conversation(20_000, 1).blocks if type(block) is Text)
    result = {
        "toolResult": {
            "functionResult": {"stringResult": (log * (50_000_000 // len(log) + 1))[:50_000_000] + " needle"}
        }
    }
    data = json.dumps([{"toolCall": {"functionCall": {"name": "dump"}}}, result]).encode()
    with measure_time("import one 50 MB result"):
        id = server.upload_files([data])[0]["id"]
    server.measure_get("its page", f"/transcripts/{id}/")
    server.measure_get("its page, at a match in the last line", f"/transcripts/{id}/?q=needle", 3)
    server.measure_get("its block's own page", f"/transcripts/{id}/blocks/1/", 3)
    server.measure_get("its content export", f"/api/v1/transcripts/{id}/export/content/", 3)


def measure_load(server: Server, seconds: int = 20) -> None:
    """32 clients read without pause while two others import."""
    id, runs = server.upload_files([_serialize_run(build_conversation(20_000, 1))])[0]["id"], _iter_short_runs(1)
    files, end = [next(runs) for _ in range(4000)], perf_counter() + seconds

    def run_client(number: int) -> list[tuple[float, bool]]:
        random, samples = Random(number), []
        with httpx.Client(base_url=server.http.base_url, timeout=60, trust_env=False) as http:
            while (start_time := perf_counter()) < end:
                position = random.randrange(20_000)
                reads = (
                    f"/transcripts/{id}/?at={position}",
                    f"/api/v1/transcripts/{id}/blocks/{position}/",
                    f"/api/v1/search/?q={RARE}",
                    "/",
                )
                response = (
                    http.get(random.choice(reads))
                    if number < 32
                    else http.post("/api/v1/transcripts/", content=files.pop())
                )
                samples.append((perf_counter() - start_time, response.is_success))
        return samples

    with ThreadPoolExecutor(34) as pool:
        clients = list(pool.map(run_client, range(34)))
    reads = sorted(time for samples in clients[:32] for time, _ in samples)
    report_value("reads", len(reads) / seconds, "a second")
    report_value("imports of 50 blocks", sum(map(len, clients[32:])) / seconds, "a second")
    report_value("median read", reads[len(reads) // 2] * 1000)
    report_value("99th percentile", reads[len(reads) * 99 // 100] * 1000)
    report_value("failed requests", sum(not is_ok for samples in clients for _, is_ok in samples), "")
