"""Expands command-line paths into batches of files that fit in memory."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from pathlib import Path
from typing import BinaryIO

from django.conf import settings

from transcripts.parsing.decoding import has_transcript_prefix
from transcripts.parsing.files import FileTooLargeError, InputFile
from transcripts.parsing.pairing import normalize_exchange_name
from transcripts.parsing.pipeline import FileError
from viewer.management.terminal import create_progress_bar

BATCH_BYTES = 32 * 2**20
DIRECTORY_BYTES = 256 * 2**20  # up to this size, a directory is one batch so that its files can be joined


@dataclass(frozen=True)
class InputPath:
    name: str
    path: Path | None  # None for standard input
    size: int = 0
    from_directory: bool = False

    @property
    def exchange_key(self) -> str:
        """A key that is equal for a request file and its response file."""
        return normalize_exchange_name(self.name).lower()

    def open(self) -> AbstractContextManager[BinaryIO]:
        return self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer)


@dataclass
class InputBatches:
    """Yields batches of files, and records unreadable files in `errors` and non-transcripts in `skipped`."""

    paths: Sequence[str]
    join: bool = False
    errors: list[FileError] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[list[InputFile]]:
        inputs = list(self._iter_inputs())
        with create_progress_bar(total=_sum_sizes(inputs), unit="B", unit_scale=True) as progress_bar:
            for batch in [inputs] if self.join else _iter_batches(inputs):
                yield [file for item in batch if (file := self._read_file(item))]
                progress_bar.update(_sum_sizes(batch))

    def _iter_inputs(self) -> Iterator[InputPath]:
        """Name each file as a browser upload would: relative to the common parent directory of `paths`."""
        # Unlike `Path.resolve`, `abspath` preserves the name of a symlink.
        absolute_paths = {argument: Path(os.path.abspath(argument)) for argument in self.paths}  # noqa: PTH100
        depth = _get_common_depth([path.parent for path in absolute_paths.values()])
        for argument, path in absolute_paths.items():
            try:
                if argument == "-":
                    yield InputPath("stdin", None)
                elif path.is_dir():
                    inputs = self._walk_directory(path, depth)
                    yield from sorted(inputs, key=lambda item: _pad_numbers(item.exchange_key).rpartition("/"))
                else:
                    yield _build_input(path, depth, from_directory=False)
            except OSError as error:
                self._record_error(argument, error)

    def _walk_directory(self, root: Path, depth: int) -> Iterator[InputPath]:
        for parent, children, names in os.walk(root, onerror=lambda error: self._record_error(error.filename, error)):
            children[:] = [name for name in children if name != ".git"]
            paths = (Path(parent, name) for name in names)
            yield from (_build_input(path, depth, from_directory=True) for path in paths if path.is_file())

    def _read_file(self, item: InputPath) -> InputFile | None:
        limit = settings.MAX_UPLOAD_BYTES
        try:
            with item.open() as stream:
                if item.size <= limit:
                    # A pipe reports size 0; reading `limit + 1` bytes is enough to trigger the size error.
                    return InputFile(item.name, stream.read(-1 if item.size else limit + 1), item.from_directory)
                if item.from_directory and not has_transcript_prefix(stream.read(4096)):
                    self.skipped.append(item.name)
                else:
                    self.errors.append(FileError(item.name, str(FileTooLargeError(limit)), too_large=True))
        except OSError as error:
            self._record_error(item.name, error)
        return None

    def _record_error(self, name: str, error: OSError) -> None:
        self.errors.append(FileError(name, f"{error.strerror}."))


def _get_common_depth(directories: list[Path]) -> int:
    levels = zip(*(directory.parts for directory in directories), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _build_input(path: Path, depth: int, from_directory: bool) -> InputPath:
    return InputPath("/".join(path.parts[depth:]), path, path.stat().st_size, from_directory)


def _pad_numbers(name: str) -> str:
    """Make `turn-2` sort before `turn-10`, so that a later batch continues the conversations of an earlier one."""
    return re.sub("[0-9]+", lambda match: match[0].zfill(20), name)


def _sum_sizes(inputs: list[InputPath]) -> int:
    return sum(item.size for item in inputs)


def _iter_batches(inputs: list[InputPath]) -> Iterator[list[InputPath]]:
    batch: list[InputPath] = []
    size = 0
    for group in _iter_groups(inputs):
        # Named files restore deleted conversations and those of a directory do not, so they are imported apart.
        if batch and (size + _sum_sizes(group) > BATCH_BYTES or batch[0].from_directory != group[0].from_directory):
            yield batch
            batch, size = [], 0
        batch += group
        size += _sum_sizes(group)
    yield batch


def _iter_groups(inputs: list[InputPath]) -> Iterator[list[InputPath]]:
    """Yield groups that must share a batch: a directory, or above DIRECTORY_BYTES, a request and its response."""
    for _, group in groupby(inputs, lambda item: item.exchange_key.rpartition("/")[0]):
        if _sum_sizes(siblings := list(group)) <= DIRECTORY_BYTES:
            yield siblings
        else:
            siblings.sort(key=lambda item: _pad_numbers(item.exchange_key))
            yield from (list(pair) for _, pair in groupby(siblings, lambda item: Path(item.exchange_key).stem))
