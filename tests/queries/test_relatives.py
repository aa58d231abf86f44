from tests.builders import build_call, build_model_message, build_transcript, build_user_message
from tests.client import fetch_transcript_page, to_export_bytes
from transcripts.models import Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.queries.relatives import Relatives, find_relatives
from transcripts.services.imports import import_files


def get_relatives(row):
    return find_relatives(row, Transcript.objects.all())


def test_a_continuation_and_its_parent_link_both_ways(store):
    child, parent = store(build_user_message("later"), parent_id="p"), store(build_user_message("first"), ids=["p"])
    assert (get_relatives(child).parent, get_relatives(parent).children) == (parent, [child])
    assert parent.get_absolute_url() in fetch_transcript_page(child).links
    assert child.get_absolute_url() in fetch_transcript_page(parent).links


def test_an_id_that_two_transcripts_have_creates_no_link(store):
    child, parent, _ = (
        store(build_user_message("later"), parent_id="p"),
        store(build_user_message("a"), ids=["p"]),
        store(build_user_message("b"), ids=["p"]),
    )
    assert get_relatives(child) == get_relatives(parent) == Relatives()


def test_only_visible_transcripts_are_candidates(store):
    child, visible, hidden = (
        store(build_user_message("later"), parent_id="p"),
        store(build_user_message("a"), ids=["p"]),
        store(build_user_message("b"), ids=["p"]),
    )
    assert find_relatives(child, Transcript.objects.exclude(pk=hidden.pk)).parent == visible


def test_a_sub_agent_and_the_call_that_started_it_link_both_ways(store):
    parent, child = (
        store(build_user_message("go"), build_model_message(build_call("a", child_id="k"))),
        store(build_user_message("task"), ids=["k"]),
    )
    assert (
        get_relatives(parent).children_by_call,
        get_relatives(child).parent,
        get_relatives(child).parent_call_position,
    ) == ({1: child}, parent, 1)


def test_an_id_that_every_run_uses_links_those_uploaded_together(db):
    def import_parent_and_child(text):
        parts = (
            build_transcript(build_user_message(text), build_model_message(build_call("a", child_id="k"))),
            build_transcript(build_user_message(text), ids=["k"]),
        )
        return [
            imported.transcript
            for imported in import_files([InputFile("f", to_export_bytes(part)) for part in parts]).transcripts
        ]

    for pair in [import_parent_and_child("one"), import_parent_and_child("two")]:
        parent, child = (Transcript.objects.get(pk=row.pk) for row in pair)
        assert (get_relatives(parent).children, get_relatives(child).parent) == ([child], parent)
