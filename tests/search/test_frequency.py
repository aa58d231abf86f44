import pytest
from django.db import connection

from tests.builders import build_model_message, build_user_message
from transcripts.models import SearchIndexEntry, Transcript
from transcripts.search.frequency import has_common_words
from transcripts.search.hits import LibrarySearch
from transcripts.search.query import WordQuery

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="uses the statistics of PostgreSQL")


def test_common_and_rare_words_select_the_same_way(store):
    by_user = store(build_user_message(*(f"ferry port {index}" for index in range(40))))
    without = store(build_user_message("train"))
    by_model = store(build_user_message("bus"), build_model_message("port ferry"))
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {SearchIndexEntry._meta.db_table}")

    def find_transcripts(text, role=None):
        return list(LibrarySearch(Transcript.objects.all(), text, role=role).filter_transcripts())

    assert has_common_words(WordQuery.parse('"port ferry"'))
    assert not has_common_words(WordQuery.parse("train"))
    assert find_transcripts("ferry") == [by_model, by_user]
    assert find_transcripts("ferry", role="model") == find_transcripts('"port ferry"') == [by_model]
    assert find_transcripts("train") == [without]
