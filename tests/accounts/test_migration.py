from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tests.team import create_account, store_conversation
from transcripts.models import Transcript
from transcripts.storage import schema
from viewer.accounts import links, tokens
from viewer.http.downloads import ExportOptions
from viewer.models import ApiToken, Link
from viewer.upgrades import upgrade_library


def test_the_upgrade_classifies_links_and_revokes_those_of_disabled_accounts(transactional_db):
    ana, ben = create_account("ana"), create_account("ben")
    for user in (ana, ben):
        transcript = store_conversation(user.username, user)
        tokens.create_token(user)
        links.create_link(transcript, follows=True)
        links.create_link(transcript, ExportOptions(redact=True))
    ben.is_active = False
    ben.save()
    MigrationExecutor(connection).migrate([("viewer", "0001_initial")])
    with schema.change_schema():
        schema.migrate_to_latest()
    upgrade_library()
    rows = Link.objects.values_list("shown__copy_of__owner", "is_redacted", "accepts_original_id", "follows")
    assert list(rows) == [(ana.pk, True, False, False), (ana.pk, False, True, False)]
    assert (ApiToken.objects.get().user, Transcript.objects.filter(owner=ben).count()) == (ana, 1)
