"""Terminal output: escaping of untrusted text, and progress bars."""

import codecs
import re
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# tqdm's default multiprocessing lock starts a helper process, which warns of a leaked semaphore after SIGTERM.
tqdm.set_lock(threading.RLock())


def escape_unprintable(text: str) -> str:
    """Escape every unprintable character in `text`, including newlines and terminal control codes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def create_progress_bar(items: Iterable[Any] | None = None, **options: Any) -> tqdm[Any]:
    """Return a progress bar on standard error, disabled unless that is a terminal."""
    bar: tqdm[Any] = tqdm(items, disable=None, leave=False, **options)
    return bar


def escape_control_characters(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Escape the control characters in UTF-8 `chunks`, except newlines and tabs."""
    for text in codecs.iterdecode(chunks, "utf-8", "replace"):
        yield _CONTROL_CHARACTERS.sub(lambda match: escape_unprintable(match[0]), text.replace("\r\n", "\n")).encode()
