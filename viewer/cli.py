"""The `turnview` command: a short list of management commands, with `serve` as the default."""

import gc
import os
import sys

from django import setup
from django.core.exceptions import ImproperlyConfigured
from django.core.management import load_command_class

from viewer import __version__, startup  # noqa: F401 - `startup` must load before Django is set up

COMMANDS = {
    "serve": "serve",
    "record": "record",
    "watch": "watch",
    "import": "import",
    "export": "export",
    "check": "check_transcripts",
    "repair": "repair",
    "rebuild": "rebuild",
    "user": "user",
    "backup": "backup",
    "restore": "restore",
    "sweep": "sweep",
}


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a Windows pipe may be unable to encode a title
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Importing transcripts allocates millions of objects but few cycles; the default threshold rescans them often.
    gc.set_threshold(200_000, 20, 20)
    os.environ["DJANGO_SETTINGS_MODULE"] = "viewer.settings"
    try:
        setup()
        _dispatch_command(sys.argv[1:])
    except ImproperlyConfigured as error:
        sys.exit(f"turnview: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch_command(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help" | "help"]:
            print(_format_usage())
        case ["--version"]:
            print(__version__)
        case ["help", name] if name in COMMANDS:
            _run_command(name, ["--help"])
        case [name, *command_arguments] if name in COMMANDS:
            _run_command(name, command_arguments)
        case _:
            _run_command("serve", arguments)


def _run_command(name: str, arguments: list[str]) -> None:
    load_command_class("viewer", COMMANDS[name]).run_from_argv(["turnview", name, *arguments])


def _format_usage() -> str:
    summaries = {name: load_command_class("viewer", module).help.split(". ")[0] for name, module in COMMANDS.items()}
    return "\n".join(
        [
            "usage: turnview [FILE ...]    Import the files, serve, and open the browser on them",
            "       turnview COMMAND ...\n",
            *(f"  {name:9}{summary.rstrip('.')}" for name, summary in summaries.items()),
            "\n`turnview COMMAND --help` gives a command's options.",
        ]
    )
