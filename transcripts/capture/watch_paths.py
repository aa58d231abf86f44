"""Finds the files under watched paths, and reports their changes."""

import os
import stat
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import watchfiles

TICK_MS = 100
_IGNORED_DIRECTORIES = frozenset({".git", ".venv", "node_modules", "__pycache__"})
_IGNORED_SUFFIXES = (".tmp", ".part", ".swp", "~")


def find_agent_directories() -> dict[str, Path]:
    """Return the log directories of the coding agents that have one, by the agent's name."""
    home, get_variable = Path.home(), os.environ.get
    directories = {
        "Gemini CLI": Path(get_variable("GEMINI_CLI_HOME") or home, ".gemini", "tmp"),
        "Claude Code": Path(get_variable("CLAUDE_CONFIG_DIR") or home / ".claude", "projects"),
        "Codex": Path(get_variable("CODEX_HOME") or home / ".codex", "sessions"),
    }
    return {name: directory for name, directory in directories.items() if directory.is_dir()}


@dataclass(frozen=True)
class FileStatus:
    size: int
    modified_ns: int


def get_file_status(path: Path) -> FileStatus | None:
    """Return None unless `path` is a regular file. Opening a named pipe would block."""
    with suppress(OSError):
        if stat.S_ISREG((result := path.stat()).st_mode):
            return FileStatus(result.st_size, result.st_mtime_ns)
    return None


class WatchedPaths:
    """Directories, which are watched recursively, and files. Nothing under `excluded_directory` is reported."""

    def __init__(self, paths: Iterable[Path], excluded_directory: Path) -> None:
        self.roots = sorted({path.resolve() for path in paths})  # macOS reports events under resolved paths
        self.excluded_directory = excluded_directory.resolve()

    def get_name(self, path: Path) -> str:
        """Return the name that uploading the root of `path` would give it."""
        root = next(root for root in self.roots if path.is_relative_to(root))
        return path.relative_to(root.parent).as_posix()

    def iter_changes(self) -> Iterator[set[Path]]:
        """Yield every file, then forever those that may have changed or gone: at least one set per TICK_MS."""
        while True:
            # An entry that vanishes, or whose name is undecodable (RuntimeError), ends the watch. The next one rescans.
            with suppress(FileNotFoundError, RuntimeError):
                yield from self._iter_changes_until_root_changes()
            time.sleep(TICK_MS / 1000)

    def _iter_changes_until_root_changes(self) -> Iterator[set[Path]]:
        """A watch ends with its inode, so files are polled, and a directory that is replaced needs a new watch."""
        inodes = self._get_directory_inodes()
        file_roots = {root for root in self.roots if root not in inodes}
        with closing(_iter_events(list(inodes))) as events:
            next(events)  # scan only after the watch has started, so that no change falls between the two
            yield set(self._iter_files(self.roots))
            for changes in events:
                deleted = {Path(name) for change, name in changes if change == watchfiles.Change.deleted}
                if deleted & inodes.keys() or self._get_directory_inodes() != inodes:
                    return
                yield file_roots | self._expand_changes(changes)

    def _get_directory_inodes(self) -> dict[Path, int]:
        return {root: root.stat().st_ino for root in self.roots if root.is_dir()}

    def _expand_changes(self, changes: Iterable[tuple[watchfiles.Change, str]]) -> set[Path]:
        """A new directory may have files before it is watched, so it is scanned."""
        paths = {(change, path) for change, name in changes if self._is_included(path := Path(name))}
        added = [path for change, path in paths if change == watchfiles.Change.added]
        return {path for _, path in paths} | set(self._iter_files(added))

    def _iter_files(self, roots: Iterable[Path]) -> Iterator[Path]:
        for root in roots:
            yield root
            for directory, child_names, file_names in root.walk():
                child_names[:] = [name for name in child_names if self._is_included(directory / name)]
                yield from filter(self._is_included, (directory / name for name in file_names))

    def _is_included(self, path: Path) -> bool:
        if path.name.endswith(_IGNORED_SUFFIXES) or path.is_relative_to(self.excluded_directory):
            return False
        relative_paths = (path.relative_to(root) for root in self.roots if path.is_relative_to(root))
        return any(_IGNORED_DIRECTORIES.isdisjoint(relative.parts) for relative in relative_paths)


def _iter_events(directories: Sequence[Path]) -> Generator[set[tuple[watchfiles.Change, str]]]:
    return watchfiles.watch(
        *directories,
        watch_filter=None,
        debounce=2 * TICK_MS,
        step=25,
        rust_timeout=TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
