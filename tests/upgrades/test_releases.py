"""The library and the backup that each release wrote open whole. `create_fixture.py` made them."""

import io
import json
import sqlite3
import subprocess
from contextlib import closing
from hashlib import sha256
from zipfile import ZipFile

import pytest
from django.core.management import call_command
from django.test import Client

from tests.processes import Installation
from tests.team import create_token_client
from tests.upgrades.create_fixture import RELEASES_DIRECTORY, encode_exchanges
from viewer import __version__

pytestmark = pytest.mark.parametrize("release", sorted(RELEASES_DIRECTORY.iterdir()), ids=lambda path: path.name)


def load_expected(release):
    return json.loads((release / "expected.json").read_text())


def extract_library(release, data_directory):
    with ZipFile(release / "library.zip") as archive:
        archive.extractall(data_directory)
    return Installation(data_directory)


def list_migrations(database_path):
    with closing(sqlite3.connect(database_path)) as database:
        return set(database.execute("SELECT app, name FROM django_migrations"))


def assert_library_is_whole(release, download):
    def list_rows(path):
        return json.loads(download(path))["results"]

    expected_rows = load_expected(release)["transcripts"]
    rows = [row | {"notes": list_rows(f"transcripts/{row['id']}/notes/")} for row in list_rows("transcripts/")]
    assert [{key: row[key] for key in expected_rows[0]} for row in rows] == expected_rows
    originals = [download(f"transcripts/{row['id']}/export/original/") for row in rows]
    assert set(load_expected(release)["example_digests"]) <= {sha256(data).hexdigest() for data in originals}
    assert ZipFile(io.BytesIO(originals[0])).read("firstword.json") == encode_exchanges("firstword")
    for row in rows:
        assert json.loads(download(f"transcripts/{row['id']}/export/content/"))["title"] == row["title"]
    assert (len(list_rows("search/?q=keptword")), list_rows("search/?q=deletedword")) == (2, [])


def test_the_data_directory_opens_and_a_copy_of_the_database_is_kept(release, tmp_path):
    installation = extract_library(release, tmp_path)
    old_migrations = list_migrations(tmp_path / "turnview.sqlite3")
    with installation.start_server(load_expected(release)["token"]) as client:
        assert_library_is_whole(release, lambda path: client.get(path).content)
    assert list_migrations(tmp_path / f"turnview.before-{__version__}.sqlite3") == old_migrations
    assert list_migrations(tmp_path / "turnview.sqlite3") > old_migrations


def test_a_library_of_a_later_release_is_refused(release, tmp_path):
    installation = extract_library(release, tmp_path)
    with closing(sqlite3.connect(tmp_path / "turnview.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (999, 'transcripts', '0999_future', '2099-01-01')")
    with pytest.raises(subprocess.CalledProcessError) as raised:
        installation.run_command("sweep")
    assert "A later version" in raised.value.stderr


@pytest.mark.django_db(transaction=True)
def test_the_backup_restores(release):
    call_command("restore", release / "backup.zip")
    expected = load_expected(release)
    client = create_token_client(expected["token"])
    assert_library_is_whole(release, lambda path: client.get(f"/api/v1/{path}").getvalue())
    for token in expected["link_tokens"]:
        assert "Answer to keptword" in Client().get(f"/links/{token}/", follow=True).text
