"""Stores a small library with a released `turnview` command, as a fixture for the upgrade tests.

After a release: python -m tests.upgrades.create_fixture PATH_TO_RELEASED_COMMAND
"""

import json
import sqlite3
import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from tests.processes import Installation
from transcripts.examples import load_example_files

RELEASES_DIRECTORY = Path(__file__).parent / "releases"
SECRET = "Invented0029x"


def build_exchange(prompt):
    message = {"role": "assistant", "content": f"Answer to {prompt}"}
    response = {"id": prompt, "object": "chat.completion", "choices": [{"index": 0, "message": message}]}
    request = {"model": "gpt-4o", "messages": [{"role": "user", "content": prompt}]}
    return {"headers": {"Authorization": f"Bearer {SECRET}"}, "request": request, "response": response}


def encode_exchanges(*prompts):
    return "".join(json.dumps(build_exchange(prompt)) + "\n" for prompt in prompts).encode()


def fill_library(client):
    """Return the tokens of the links."""

    def upload_files(files, **parameters):
        response = client.post("transcripts/", files=[("file", file) for file in files], params=parameters)
        return [f"transcripts/{row['id']}/" for row in response.json()["transcripts"]]

    (first, *_) = upload_files([(file.name, file.data) for file in load_example_files()], tag="example")
    client.patch(first, json={"title": "Renamed", "shared": True})
    client.post(f"{first}notes/", json={"position": 1, "text": "On a block"})
    client.post(f"{first}notes/", json={"text": "On the transcript"})
    logged, deleted = upload_files([("log.jsonl", encode_exchanges("keptword", "deletedword"))])
    client.delete(deleted)
    upload_files([(f"{prompt}.json", encode_exchanges(prompt)) for prompt in ("firstword", "secondword")], join="true")
    return [client.post(f"{logged}links/", json={"redact": redact}).json()["token"] for redact in (False, True)]


def create_fixture(command, work_directory):
    release = Installation(work_directory, command)
    output_directory = RELEASES_DIRECTORY / release.run_command("--version")
    output_directory.mkdir()
    release.run_command("user", "add", "ana", "--password-stdin", input="correct horse battery\n")
    token = release.run_command("user", "token", "ana")
    with release.start_server(token) as client:
        link_tokens = fill_library(client)
        transcripts = client.get("transcripts/").json()["results"]
        for transcript in transcripts:
            transcript["notes"] = client.get(f"transcripts/{transcript['id']}/notes/").json()["results"]
    fields = ("id", "title", "tags", "shared", "date", "counts", "notes")
    rows = [{field: transcript[field] for field in fields} for transcript in transcripts]
    digests = [sha256(file.data).hexdigest() for file in load_example_files()]
    expected = {"token": token, "link_tokens": link_tokens, "transcripts": rows, "example_digests": digests}
    (output_directory / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    release.run_command("backup", output_directory / "backup.zip")
    with closing(sqlite3.connect(work_directory / "turnview.sqlite3")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with ZipFile(output_directory / "library.zip", "w", ZIP_DEFLATED) as archive:
        for path in [work_directory / "turnview.sqlite3", *work_directory.glob("files/*/*")]:
            archive.write(path, path.relative_to(work_directory))


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        create_fixture([sys.argv[1]], Path(directory))
