import errno
import gc
import logging
import os
import signal
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from threading import Thread, Timer
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.db import OperationalError, connection
from django.template.loader import get_template
from django.urls import get_resolver, reverse

from viewer import server
from viewer.management.base import LibraryCommand
from viewer.management.terminal import escape_unprintable
from viewer.middleware.security import is_loopback
lazy from transcripts.capture.recording.importer import recover_recordings
lazy from transcripts.services.rebuild import rebuild_transcripts
lazy from viewer.management.imports import import_paths
lazy from viewer.management.input_files import InputBatches

DEFAULT_PORT = 8000
_PRELOADED_MODULES = (
    "transcripts.services.imports",
    "PIL.Image",
    "PIL.PngImagePlugin",
    "PIL.JpegImagePlugin",
    "jsonschema_rs",
    "genai_prices",
)

logger = logging.getLogger(__name__)


class Command(LibraryCommand):
    """A subclass overrides `prepare_library`, for work before serving, and `run_foreground`, for work beside it."""

    help = "Serve the library. Any files are imported first, and the browser opens on them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="*", metavar="FILE", help="a file, a folder, or - for standard input")
        self.add_server_arguments(parser)

    def add_server_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="where to listen; beyond loopback, implies --login")
        parser.add_argument("--port", type=int, help=f"default: {DEFAULT_PORT}; 0 picks a free one")
        parser.add_argument("--no-browser", action="store_true", help="do not open the browser")
        parser.add_argument("--login", action="store_true", help="team mode, even before there is an account")
        parser.add_argument("--user", metavar="NAME", help="whose the files are, when there are several accounts")

    def handle(self, **options: Any) -> None:
        paths, host, port = options.get("paths", []), options["host"], options["port"]
        if unknown := [path for path in paths if path != "-" and not Path(path).exists()]:
            name = escape_unprintable(unknown[0])
            raise CommandError(f"{name} is neither a file nor a command. Try `turnview --help`.")
        _configure_mode(host, options["login"])
        allow_fallback = port is None and self.allows_any_port(options)
        with _create_listener(host, DEFAULT_PORT if port is None else port, allow_fallback) as listener:
            url = _get_base_url(listener) + self.prepare_library(options)
            _prepare_process()
            with server.start_server(listener) as server_thread, _stop_on_signal():
                self._print_banner(url)
                if not options["no_browser"] and _has_display():
                    Thread(target=webbrowser.open, args=[url], daemon=True).start()
                self.run_foreground(server_thread, options)

    def allows_any_port(self, options: dict[str, Any]) -> bool:
        """Whether a free port may replace DEFAULT_PORT when that is in use."""
        return bool(options["paths"])

    def prepare_library(self, options: dict[str, Any]) -> str:
        """Return the URL path to open in the browser. Nothing is served yet."""
        return self._import_files(options["paths"], options["user"]) if options["paths"] else reverse("library")

    def run_foreground(self, server_thread: Thread, options: dict[str, Any]) -> None:
        """Runs on the main thread; the server stops when it returns. SIGINT and SIGTERM raise KeyboardInterrupt."""
        while server_thread.is_alive():
            server_thread.join(1)  # Ctrl+C cannot interrupt a wait on Windows
        raise CommandError("The server has failed. The log above says why.")

    def write_banner(self, message: str) -> None:
        self.stdout.write(message)
        self.stdout.flush()

    def _import_files(self, paths: list[str], username: str | None) -> str:
        summary = import_paths(self, InputBatches(paths), username)
        if not summary.urls:
            raise CommandError("No transcript could be read.")
        self.write_status(str(summary))
        return summary.urls[0] if len(summary.urls) == 1 else reverse("library")

    def _print_banner(self, url: str) -> None:
        has_accounts = User.objects.exists()
        mode = "team" if has_accounts or settings.ALWAYS_LOGIN else "local"
        self.write_banner(f"Turnview is at {url} in {mode} mode. Ctrl+C stops it.")
        if settings.ALWAYS_LOGIN and not has_accounts:
            self.write_status("Nobody can log in yet. Make an account with `turnview user add NAME`.")


def _configure_mode(host: str, login: bool) -> None:
    """Apply `--host` and `--login` to the settings. Must run before any middleware or request reads them."""
    if login or not is_loopback(host):
        settings.ALWAYS_LOGIN = True
    # With a login required and no PUBLIC_URL, accept any Host header.
    settings.ALLOWED_HOSTS += ["*" if settings.ALWAYS_LOGIN and not settings.PUBLIC_URL else host]


def _create_listener(host: str, port: int, allow_fallback: bool = False) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise CommandError(f"Cannot listen on {escape_unprintable(host)}, port {port}: {error}") from error
        if allow_fallback:
            return _create_listener(host, 0)
        raise CommandError(f"Port {port} is taken, perhaps by another Turnview. Choose one with --port.") from error


def _get_base_url(listener: socket.socket) -> str:
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL.geturl()
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def _has_display() -> bool:
    """Without a display, `webbrowser` would start a text browser in the server's terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


@contextmanager
def _stop_on_signal() -> Iterator[None]:
    """The first SIGINT or SIGTERM leaves the block. A second ends the process without waiting for running requests."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.SIG_DFL)


def _prepare_process() -> None:
    get_resolver().url_patterns  # noqa: B018 - imports the views
    gc.freeze()  # objects allocated at startup are permanent, so exclude them from collection
    # The delays let the first page be sent first.
    for delay_seconds, task in ((0.3, _preload_resources), (0.5, _run_rebuild), (3, _run_sweep)):
        timer = Timer(delay_seconds, task)
        timer.daemon = True
        timer.start()


def _preload_resources() -> None:
    """Load templates and lazily imported libraries, saving about 0.5 s on the first upload and transcript page."""
    template_directory = settings.ASSETS_DIR / "templates"
    for path in template_directory.rglob("*.html"):
        get_template(path.relative_to(template_directory).as_posix())
    for module in _PRELOADED_MODULES:
        import_module(module)
    gc.freeze()


def _run_rebuild() -> None:
    try:
        recover_recordings()
        rebuild_transcripts()
    except (OSError, OperationalError) as error:
        logger.warning("The rebuild stopped, and resumes at the next start: %s", error)
    finally:
        connection.close()


def _run_sweep() -> None:
    try:
        call_command("sweep", verbosity=0)
    except CommandError as error:
        logger.warning("Stray files could not be swept: %s", error)
    finally:
        connection.close()
