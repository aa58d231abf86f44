"""The proxy process. It reads its options as a JSON line, prints its port, and stops when standard input closes."""

import asyncio
import json
import logging
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from aiohttp import web

from transcripts.capture.recording import proxy
from transcripts.capture.recording.exchange_log import ExchangeLog
from transcripts.capture.recording.network import LOOPBACK_HOST
from transcripts.capture.recording.spool import Spool
from transcripts.capture.recording.upstreams import Upstream


async def run_proxy(token: str, upstreams: list[Upstream], log: ExchangeLog) -> int:
    """Return the number of requests that the command sent."""
    async with proxy.create_session() as session:
        recording_proxy = proxy.RecordingProxy(token, upstreams, session, log)
        runner = _create_runner(recording_proxy)
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK_HOST, 0, backlog=1024).start()
        print(runner.addresses[0][1], flush=True)
        await asyncio.to_thread(sys.stdin.read)
        await runner.cleanup()
    return recording_proxy.request_count


def _create_runner(recording_proxy: proxy.RecordingProxy) -> web.AppRunner:
    application = web.Application()
    application.router.add_route("*", "/{path:.*}", recording_proxy.handle_request)
    server_logger = logging.getLogger("aiohttp.server")
    server_logger.setLevel(logging.DEBUG)
    server_logger.addFilter(_filter_server_log)
    return web.AppRunner(
        application,
        access_log=None,
        handler_cancellation=True,  # a client that disconnects cancels the upstream request
        auto_decompress=False,
        shutdown_timeout=0.5,
        max_line_size=proxy.MAX_HEADER_BYTES,
        max_field_size=proxy.MAX_HEADER_BYTES,
    )


def _filter_server_log(record: logging.LogRecord) -> bool:
    """Explain a TLS handshake: google-genai's Live API connects to any base URL with wss://."""
    if record.exc_info and "HTTPS traffic" in str(record.exc_info[1]):
        proxy.logger.warning(proxy.WEBSOCKET_MESSAGE)
    return record.levelno >= logging.WARNING


def main() -> None:
    logging.basicConfig(format="turnview: %(message)s")
    options = json.loads(sys.stdin.readline())
    spool, upstreams = Spool(Path(options["directory"])), [Upstream(*item) for item in options["upstreams"]]
    with spool.acquire_shared_lock(), closing(ExchangeLog(spool.log_path)) as log:
        request_count = asyncio.run(run_proxy(options["token"], upstreams, log))
    with suppress(OSError):  # the parent was killed
        os.write(sys.stdout.fileno(), b"%d\n" % request_count)


if __name__ == "__main__":
    main()
