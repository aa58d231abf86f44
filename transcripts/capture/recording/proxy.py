"""The reverse proxy. It forwards bytes as they arrive, and passes model calls to the exchange log."""

import asyncio
import base64
import hmac
import logging
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from transcripts.capture.recording import network
from transcripts.capture.recording.exchange_log import DECODABLE_ENCODINGS, CapturedExchange, ExchangeLog
from transcripts.capture.recording.upstreams import Upstream, get_retrieved_id, is_model_call
from transcripts.redaction.masking import mask_url

MAX_HEADER_BYTES = 2**16
WEBSOCKET_MESSAGE = "WebSocket connections cannot pass through the recorder. Give that client its own base URL."
_NO_PROJECT_MESSAGE = "The Vertex AI request has no path. Set GOOGLE_CLOUD_PROJECT, or pass `project` to the client."
_HOP_BY_HOP_HEADERS = frozenset(
    """connection expect host keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer
    transfer-encoding upgrade""".split()  # noqa: SIM905
)

logger = logging.getLogger(__name__)


def create_session() -> aiohttp.ClientSession:
    """Return a client that adds nothing to a request, and leaves timeouts and concurrency limits to the command."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),  # servers commonly close idle ones after 5 s
        timeout=aiohttp.ClientTimeout(total=None),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
    )


class RecordingProxy:
    """Serves `/TOKEN/ROUTE/...`. Only the command's environment contains `token`."""

    def __init__(self, token: str, upstreams: Sequence[Upstream], session: aiohttp.ClientSession, log: ExchangeLog):
        self._token, self._session, self._log = token, session, log
        self._upstreams = {upstream.route: upstream for upstream in upstreams}
        self._upload_urls: dict[str, SplitResult] = {}
        self.request_count = 0

    async def handle_request(self, request: web.Request) -> web.StreamResponse:
        if url := self._upload_urls.get(request.rel_url.path_qs):
            return await self._forward_request(request, url, {})
        if not (resolved := self._resolve_route(request.raw_path)):
            return _build_error(403, "This proxy serves only the command that it records.")
        upstream, target = resolved
        self.request_count += 1
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return _refuse_request(501, WEBSOCKET_MESSAGE)
        if not target.strip("/") and upstream.route.endswith(".googleapis.com"):
            return _refuse_request(400, _NO_PROJECT_MESSAGE)
        local_prefix = f"http://{request.host}/{self._token}/{upstream.route}/"
        redirects = {_format_url(urlsplit(upstream.get_base_url(target))).rstrip("/") + "/": local_prefix}
        return await self._forward_request(request, upstream.build_url(target), redirects)

    def _resolve_route(self, raw_path: str) -> tuple[Upstream, str] | None:
        path, separator, query = raw_path.partition("?")
        token, _, remainder = path.removeprefix("/").partition("/")
        route, slash, remainder = remainder.partition("/")
        if token.isascii() and hmac.compare_digest(token, self._token) and route in self._upstreams:
            return self._upstreams[route], slash + remainder + separator + query
        return None

    async def _forward_request(
        self, request: web.Request, url: SplitResult, redirects: dict[str, str]
    ) -> web.StreamResponse:
        retrieved_id = get_retrieved_id(request.method, url.path)
        if not (retrieved_id or is_model_call(request.method, url.path)):
            return await self._relay_exchange(request, url, redirects, None)
        exchange = CapturedExchange(_format_url(url), request.headers, retrieved_id)
        exchange.request_body = await request.content.read()
        try:
            return await self._relay_exchange(request, url, redirects, exchange)
        except asyncio.CancelledError:
            exchange.error = exchange.error or "The client disconnected before the response was complete."
            raise
        finally:
            if exchange.status_code not in (307, 308):  # the client repeats the request at the new location
                self._log.append(exchange)

    async def _relay_exchange(
        self, request: web.Request, url: SplitResult, redirects: dict[str, str], exchange: CapturedExchange | None
    ) -> web.StreamResponse:
        try:
            upstream_response = await self._send_request(request, url, exchange)
            if exchange and upstream_response.status >= 400:
                return await _read_error_response(upstream_response, exchange)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            message = f"The request to {url.hostname} failed: {_describe_error(error)}"
            if exchange:
                exchange.error = message
            return _build_error(502, message)
        async with upstream_response:
            self._register_upload_url(upstream_response, url)
            return await _relay_response(request, upstream_response, redirects, exchange)

    async def _send_request(
        self, request: web.Request, url: SplitResult, exchange: CapturedExchange | None
    ) -> aiohttp.ClientResponse:
        body = exchange.request_body if exchange else request.content
        return await self._session.request(
            request.method,
            URL(_format_url(url), encoded=True),
            headers=_build_request_headers(request, url, is_recorded=bool(exchange)),
            data=body if request.body_exists else None,
            allow_redirects=False,
            proxy=network.get_proxy_url(url.scheme, url.netloc.rpartition("@")[2]),
            ssl=network.get_ssl_context() if url.scheme == "https" else True,
        )

    def _register_upload_url(self, response: aiohttp.ClientResponse, url: SplitResult) -> None:
        """google-genai sends a file to this URL's path on the proxy's host, without the token. Its id authorizes it."""
        if upload_url := response.headers.get("X-Goog-Upload-URL"):
            parts = urlsplit(upload_url)
            self._upload_urls[URL(upload_url).path_qs] = url._replace(path=parts.path, query=parts.query)


async def _read_error_response(source: aiohttp.ClientResponse, exchange: CapturedExchange) -> web.Response:
    """Record the body before forwarding it, since an SDK that retries disconnects as soon as it has the status."""
    exchange.status_code, exchange.response_headers = source.status, source.headers
    exchange.add_chunk(body := await source.read())
    headers = _copy_end_to_end_headers(source.headers)
    return web.Response(status=source.status, reason=source.reason, headers=headers, body=body)


async def _relay_response(
    request: web.Request, source: aiohttp.ClientResponse, redirects: dict[str, str], exchange: CapturedExchange | None
) -> web.StreamResponse:
    headers = _build_response_headers(source, redirects)
    response = web.StreamResponse(status=source.status, reason=source.reason, headers=headers)
    if exchange:
        exchange.status_code, exchange.response_headers = source.status, source.headers
    try:
        await response.prepare(request)
        async for chunk in source.content.iter_any():
            if exchange:
                exchange.add_chunk(chunk)
            await response.write(chunk)
        await response.write_eof()
    except (aiohttp.ClientError, OSError) as error:
        transport = request.transport
        side = "client" if transport is None or transport.is_closing() else "upstream"
        if exchange:
            exchange.error = f"The {side} disconnected before the response was complete ({type(error).__name__})."
        if transport:
            transport.close()  # without a final chunk, so that the client also sees a truncated response
    return response


def _build_request_headers(request: web.Request, url: SplitResult, *, is_recorded: bool) -> CIMultiDict[str]:
    headers = _copy_end_to_end_headers(request.headers)
    if url.username:
        user_info = unquote(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(user_info.encode()).decode()}"
    if is_recorded and "Accept-Encoding" in headers:
        encodings = headers["Accept-Encoding"].split(",")
        decodable = [item for item in encodings if item.partition(";")[0].strip().lower() in DECODABLE_ENCODINGS]
        headers["Accept-Encoding"] = ",".join(decodable).strip() or "identity"
    return headers


def _build_response_headers(response: aiohttp.ClientResponse, redirects: dict[str, str]) -> CIMultiDict[str]:
    """`redirects` maps upstream URL prefixes to local ones. Clients drop credentials if redirected to another host."""
    headers = _copy_end_to_end_headers(response.headers)
    if 300 <= response.status < 400 and "Location" in headers:
        headers["Location"] = location = urljoin(str(response.url), headers["Location"])
        for upstream_prefix, local_prefix in redirects.items():
            if location.startswith(upstream_prefix):
                headers["Location"] = local_prefix + location.removeprefix(upstream_prefix)
    return headers


def _copy_end_to_end_headers(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    excluded = _HOP_BY_HOP_HEADERS | {name.strip() for name in headers.get("Connection", "").lower().split(",")}
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in excluded)


def _format_url(url: SplitResult) -> str:
    """Return `url` without its user name and password."""
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()


def _describe_error(error: Exception) -> str:
    return mask_url(str(error)) or type(error).__name__


def _refuse_request(status: int, message: str) -> web.Response:
    logger.warning(message)
    return _build_error(status, message)


def _build_error(status: int, message: str) -> web.Response:
    """All three SDKs show `error.message`."""
    error = {"code": status, "type": "turnview_proxy_error", "message": f"turnview record: {message}"}
    return web.json_response({"error": error}, status=status)
