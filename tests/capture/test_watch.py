import json
import os
import re
import subprocess
import time
from itertools import takewhile

import httpx
import pytest
from django.contrib.auth.models import User
from django.db import OperationalError

from tests.agent_logs import AgentLog
from tests.processes import Installation
from transcripts.capture import watch, watch_queue
from transcripts.capture.watch_paths import WatchedPaths, find_agent_directories
from transcripts.models import Source, Transcript
from transcripts.services.source_files import read_source
from transcripts.storage import writer

pytestmark = pytest.mark.django_db

REQUEST = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Ferry?"}]}
RESPONSE = {"object": "chat.completion", "choices": [{"message": {"role": "assistant", "content": "09:00"}}]}


class WatchLoop:
    """Runs the command's loop in the test's thread, on real file system events."""

    def __init__(self, *paths, excluded_directory):
        self.watcher, self.errors = watch.Watcher(WatchedPaths(paths, excluded_directory)), []
        self.changes = self.watcher.paths.iter_changes()
        self.watcher.queue_changes(next(self.changes))

    def run_until(self, condition):
        deadline = time.monotonic() + 20
        while True:
            self.errors += self.watcher.import_batch().errors
            if condition():
                return
            assert time.monotonic() < deadline
            self.watcher.queue_changes(next(self.changes))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(watch, "close_old_connections", lambda: None)  # it would end the test's transaction
    return tmp_path


@pytest.fixture
def root(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def start_loop(root):
    loops = []

    def start_loop(*paths):
        loops.append(WatchLoop(*paths or [root], excluded_directory=root / "library"))
        return loops[-1]

    yield start_loop
    for loop in loops:
        loop.changes.close()


def list_transcripts():
    return list(Transcript.objects.order_by("pk").values_list("title", "block_count"))


def write_log(path, title, modified_time=None):
    log = AgentLog(path, session_id=title)
    log.append_prompt(title)
    if modified_time:
        os.utime(path, (modified_time, modified_time))
    return log


def test_a_log_in_a_new_directory_grows_in_place_and_its_unfinished_line_waits(root, start_loop):
    loop, log = start_loop(), write_log(root / "a/b/run.jsonl", "first")
    line = log.build_line("assistant", "Hello")
    log.append_bytes(line[:30])
    loop.run_until(lambda: list_transcripts() == [("first", 1)])
    assert Transcript.objects.get().warnings == []
    log.append_bytes(line[30:-1])  # a complete record needs no newline
    loop.run_until(lambda: list_transcripts() == [("first", 2)])
    log.append_bytes(b"\n")
    log.append_prompt("More")
    loop.run_until(lambda: list_transcripts() == [("first", 3)])
    assert read_source(Source.objects.get()) == log.path.read_bytes()


def test_a_rotated_log_and_a_deleted_log_stay_in_the_library(root, start_loop):
    log, loop = write_log(root / "run.jsonl", "first"), start_loop()
    loop.run_until(list_transcripts)
    log.append_answer("Written just before the rotation")
    log.path.rename(root / "run.jsonl.1")
    write_log(root / "run.jsonl", "second")
    loop.run_until(lambda: list_transcripts() == [("first", 2), ("second", 1)])
    log.path.unlink()
    write_log(root / "other.jsonl", "third")
    loop.run_until(lambda: list_transcripts() == [("first", 2), ("second", 1), ("third", 1)])


def test_a_rewritten_document_is_updated_and_never_read_half_written(root, start_loop):
    path, messages = root / "session-1.json", [{"id": "1", "type": "user", "content": "Ferry?"}]
    session = {"sessionId": "s", "projectHash": "p", "messages": messages}
    path.write_text(json.dumps(session, indent=2))
    loop = start_loop()
    loop.run_until(list_transcripts)
    messages.append({"id": "2", "type": "gemini", "content": "09:00"})
    path.write_text(json.dumps(session, indent=2)[:-30])
    loop.watcher.queue_changes([path])
    result = loop.watcher.import_batch()
    assert (result.transcripts, result.errors) == ([], [])
    path.write_text(json.dumps(session, indent=2))
    loop.run_until(lambda: list_transcripts() == [("Ferry?", 2)])


def test_a_history_without_ids_that_is_saved_after_each_step_is_one_transcript(root, start_loop):
    loop, messages = start_loop(), []
    for role in ("user", "assistant") * 2:
        messages.append({"role": role, "content": f"Message {len(messages)}"})
        (root / "messages.json").write_text(json.dumps(messages, indent=2))
        loop.run_until(lambda: ("Message 0", len(messages)) in list_transcripts())
    assert read_source(Source.objects.get()) == (root / "messages.json").read_bytes()
    (root / "messages.json").write_text(json.dumps([messages[0], {"role": "assistant", "content": "Another run" * 30}]))
    loop.run_until(lambda: list_transcripts() == [("Message 0", 4), ("Message 0", 2)])


def test_a_document_that_stays_incomplete_is_imported_as_damaged(root, start_loop, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 0.3)
    (root / "run.json").write_text(json.dumps({"request": REQUEST, "response": RESPONSE}, indent=2)[:-30])
    loop = start_loop()
    loop.run_until(lambda: loop.errors or Transcript.objects.exclude(warnings=[]))


def test_a_response_file_joins_the_request_file_that_came_before_it(root, start_loop):
    (root / "1-request.json").write_text(json.dumps(REQUEST))
    loop = start_loop()
    loop.run_until(list_transcripts)
    (root / "1-response.json").write_text(json.dumps(RESPONSE))
    loop.run_until(lambda: list_transcripts() == [("Ferry?", 2)])


def test_the_newest_files_are_imported_first_and_a_live_change_precedes_the_backlog(root, start_loop, monkeypatch):
    monkeypatch.setattr(watch_queue, "BATCH_BYTES", 1)
    for title, modified_time in (("oldest", 1000), ("newest", 3000), ("middle", 2000)):
        write_log(root / f"{title}.jsonl", title, modified_time)
    watcher = start_loop().watcher
    watcher.import_batch()
    watcher.queue_changes([write_log(root / "live.jsonl", "live").path])
    while watcher.queue:
        watcher.import_batch()
    assert [title for title, _ in list_transcripts()] == ["newest", "live", "middle", "oldest"]


def test_a_restart_reads_only_the_files_that_changed(root, start_loop):
    log = write_log(root / "a.jsonl", "a")
    write_log(root / "b.jsonl", "b")
    (root / "package.json").write_text('{"name": "not a transcript"}')
    start_loop().watcher.import_batch()
    log.append_answer("Written while stopped")
    assert start_loop().watcher.queue.pop_batch() == [log.path]


def test_a_deleted_transcript_does_not_return_when_its_log_grows(root, start_loop):
    log, loop = write_log(root / "a.jsonl", "deleted"), start_loop()
    loop.run_until(list_transcripts)
    writer.delete_transcripts(Transcript.objects.all())
    log.append_answer("More")
    write_log(root / "b.jsonl", "kept")
    loop.run_until(list_transcripts)
    assert list_transcripts() == [("kept", 1)]


def test_a_watched_directory_may_be_deleted_and_created_again(root, start_loop):
    loop = start_loop()
    root.rmdir()
    log = write_log(root / "a.jsonl", "a")
    loop.run_until(list_transcripts)
    log.append_answer("More")
    loop.run_until(lambda: list_transcripts() == [("a", 2)])


def test_a_watched_file_may_be_replaced_and_its_siblings_are_ignored(root, start_loop):
    loop = start_loop(write_log(root / "a.jsonl", "first").path)
    loop.run_until(list_transcripts)
    write_log(root / "sibling.jsonl", "sibling")
    write_log(root / "new", "second").path.replace(root / "a.jsonl")
    loop.run_until(lambda: list_transcripts() == [("first", 1), ("second", 1)])


def test_ignored_and_special_files_do_not_stop_the_watch(root, start_loop):
    (root / "broken").symlink_to("missing")
    (root / "cycle").symlink_to(root)
    loop = start_loop()
    for name in ("library/a.jsonl", ".git/b.jsonl", "c.jsonl.tmp"):
        write_log(root / name, name)
    os.mkfifo(root / "pipe.jsonl")
    write_log(root / os.fsdecode(b"\xff.jsonl"), "undecodable name")
    loop.run_until(lambda: list_transcripts() == [("undecodable name", 1)])
    assert loop.errors == []


def test_a_log_over_the_size_limit_is_reported_and_read_again_after_a_restart(root, start_loop, settings):
    settings.MAX_UPLOAD_BYTES = 20
    write_log(root / "a.jsonl", "a")
    (root / "video.mp4").write_bytes(bytes(100))
    assert [(error.file, error.too_large) for error in start_loop().watcher.import_batch().errors] == [
        ("logs/a.jsonl", True)
    ]
    assert start_loop().watcher.queue.pop_batch() == [root / "a.jsonl"]


def test_an_import_is_retried_after_a_database_failure(root, start_loop, monkeypatch):
    def raise_error(*arguments, **options):
        raise OperationalError("database is locked")

    write_log(root / "a.jsonl", "a")
    loop = start_loop()
    with monkeypatch.context() as patch:
        patch.setattr(watch, "RETRY_SECONDS", 0)
        patch.setattr(watch, "import_files", raise_error)
        loop.watcher.import_batch()
    assert list_transcripts() == []
    loop.run_until(list_transcripts)


def test_an_exception_in_one_file_does_not_skip_the_rest_of_its_batch(root, start_loop, monkeypatch, caplog):
    import_files = watch.import_files

    def import_or_raise(files, *arguments, **options):
        if any(file.name.endswith("b.jsonl") for file in files):
            raise RuntimeError("unexpected")
        return import_files(files, *arguments, **options)

    monkeypatch.setattr(watch, "import_files", import_or_raise)
    for title in "abc":
        write_log(root / f"{title}.jsonl", title)
    assert len(start_loop().watcher.import_batch().transcripts) == 2
    assert sorted(title for title, _ in list_transcripts()) == ["a", "c"]
    [message] = [record.getMessage() for record in caplog.records if record.exc_info]
    assert "b.jsonl" in message
    assert "a.jsonl" not in message


def test_an_account_created_while_watching_owns_later_transcripts(root, start_loop):
    loop, user = start_loop(), User.objects.create_user("ann")
    write_log(root / "a.jsonl", "a")
    loop.run_until(list_transcripts)
    assert Transcript.objects.get().owner == user


def test_agent_directories_follow_their_variables(home, monkeypatch):
    for name in (".gemini/tmp", ".codex/sessions", "elsewhere/sessions"):
        (home / name).mkdir(parents=True)
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    assert find_agent_directories() == {"Gemini CLI": home / ".gemini/tmp", "Codex": home / "elsewhere/sessions"}


@pytest.mark.parametrize(("arguments", "message"), [([], "Found no logs"), (["missing"], "neither a directory")])
def test_the_command_fails_with_nothing_to_watch(home, arguments, message):
    with pytest.raises(subprocess.CalledProcessError) as raised:
        Installation(home / "data").run_command("watch", *arguments)
    assert message in raised.value.stderr


def test_the_command_names_and_serves_the_agent_directories(home):
    write_log(home / ".claude/projects/app/a.jsonl", "Fix the build")
    installation = Installation(home / "data")
    command = [*installation.command, "watch", "--no-browser", "--port", "0"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=installation.environment, **options) as process:
        try:
            output = "".join(takewhile(lambda line: not line.startswith("Up to date"), process.stdout))
            response = httpx.get(re.search(r"http://\S+", output)[0], trust_env=False)
        finally:
            process.terminate()
            process.communicate()
    assert f"Watching {home / '.claude/projects'} (Claude Code)" in output
    assert "Fix the build" in response.text
    assert process.returncode == 0
