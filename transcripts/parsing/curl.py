"""Converts pasted curl commands to the records of an exchange log. Nothing is run or expanded; headers are left out."""

import codecs
import json
import re
import shlex
from itertools import pairwise, takewhile

from transcripts.content.serialization.values import Warn
from transcripts.formats.base import Record
from transcripts.parsing.files import LimitExceededError, NotATranscriptError
from transcripts.parsing.literals import MAX_PASTED_LENGTH

_CURL = r"(?:(?:\S{0,100}[$%>❯] )|\w++=\"?\$\()?curl(?:\.exe)?(?=\s)"  # after a prompt, or in a command substitution
_SETUP_LINE = rf"(?!{_CURL})(?:#|export |set |[A-Z_][A-Z_\d]*+=).*+\s*+"
# AI Studio's script first writes the body to a file, and the body can be longer than the prefix that is tested.
_COMMAND_START = re.compile(rf"\s*+(?:{_SETUP_LINE}){{0,20}}+(?:{_CURL}|cat [^\n]*<<.*+\n\s*+\{{)")
_NEXT_COMMAND = re.compile(rf"^{_CURL}", re.MULTILINE)
_COMBINED_FLAGS = re.compile(r"-[sSiLkNvf]++d")
_CARET_ESCAPE = re.compile(r"\^\r?\n|\^(.)")
_DATA_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
_ATTACHED_DATA = re.compile(r"(?:-d|--(?:data[\w-]*|json)=)(?=[{@])")
_HEREDOC = re.compile(r"""<<-? ?['"]?(\w++)['"]?.*+\n((?s:.*?))(?:\n\s*+\1\b|\Z)""")
# Quoted strings are matched too, so that `$'` and line continuations inside them stay unchanged.
_SHELL_SYNTAX = re.compile(
    r"""\$'((?:[^'\\]|\\.)*+)'?|(?<=\s)#[^\n]*+|\\\r?\n|\\.|'[^']*+'?|"(?:[^"\\]|\\.)*+"?""", re.DOTALL
)


def is_curl_command(text: str) -> bool:
    return bool(_COMMAND_START.match(text))


def parse_curl_commands(text: str, warn: Warn) -> list[Record]:
    if len(text) > MAX_PASTED_LENGTH:
        raise LimitExceededError(
            f"A curl command is read up to {MAX_PASTED_LENGTH // 2**20} MiB. Upload its body alone."
        )
    preamble, *commands = _NEXT_COMMAND.split(text.lstrip(" \t"))
    records: list[Record] = []
    line = preamble.count("\n") + 1
    if not commands:
        raise NotATranscriptError("The file is a shell script with no curl command.")
    for command in commands:
        records.append(_parse_command(command, "" if records else preamble, f"line {line}", warn))
        line += command.count("\n")
    return records


def _parse_command(command: str, preamble: str, location: str, warn: Warn) -> Record:
    if command.lstrip().startswith('^"'):  # a browser's "Copy as cURL (cmd)"
        command = _CARET_ESCAPE.sub(r"\1", command)
    heredoc = _HEREDOC.search(command) if "@-" in command or '"$(cat <<' in command else None
    words = _split_words(command[: heredoc.start()].removesuffix('"$(cat ') if heredoc else command, location)
    body = heredoc[2] if heredoc else _find_body(words)
    if body and body.startswith("@") and body[1:] in preamble and len(found := _HEREDOC.findall(preamble)) == 1:
        body = found[0][1]
    if body is None or body.startswith("@"):
        raise NotATranscriptError(f"The curl command at {location} does not contain its JSON body. Upload that body.")
    if any(word.startswith(("{", "data:")) and word != body for word in takewhile("|".__ne__, words)):
        warn(location, "The output after the command is left out. Upload it as a file of its own, and join the two.")
    url = next((word for word in words if word.startswith(("http://", "https://", "$")) and "/" in word), None)
    try:
        return Record({"url": url or "", "request": json.loads(body)}, location)
    except ValueError as error:
        raise NotATranscriptError(f"The body of the curl command at {location} is not valid JSON: {error}.") from error


def _split_words(command: str, location: str) -> list[str]:
    command = re.sub(r"""(?<=['"\s])\)"?\s*+\Z""", "", command)  # the end of a command substitution
    try:
        return shlex.split(_SHELL_SYNTAX.sub(_convert_to_posix, command))
    except ValueError as error:
        raise NotATranscriptError(f"The curl command at {location} has a quote or escape that does not end.") from error


def _convert_to_posix(match: re.Match[str]) -> str:
    """Remove a comment or a line continuation, or requote the `$'…'` string that browsers copy."""
    if match[1] is not None:
        return shlex.quote(codecs.decode(match[1].encode("latin-1", "backslashreplace"), "unicode_escape"))
    return " " if match[0].startswith("#") or match[0] in ("\\\n", "\\\r\n") else match[0]


def _find_body(words: list[str]) -> str | None:
    attached = (word[match.end() :] for word in words if (match := _ATTACHED_DATA.match(word)))
    values = (
        value for option, value in pairwise(words) if option in _DATA_OPTIONS or _COMBINED_FLAGS.fullmatch(option)
    )
    return next(values, next(attached, None))
