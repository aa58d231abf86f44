import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.client import fetch_column, fetch_export, fetch_response, fetch_results, get_api_url
from tests.team import create_account, create_session_client
from transcripts.content.attributes import MAX_ATTRIBUTES
from transcripts.models import Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.queries import contrast
from transcripts.services import annotations, imports, masking, rebuild
from transcripts.services.attributes import set_attributes
from transcripts.storage import writer
from viewer.http import downloads

API = "/api/v1/"
LIST_URL = f"{API}transcripts/"
SOLD_OUT = "Error: ferry <id> is sold out on <date>"


def build_trial(calls=(), **metadata):
    """`calls` holds the tool name and the result of each call."""
    messages = [{"role": "user", "content": "Book a ferry."}]
    for index, (name, result) in enumerate(calls):
        call = {"id": f"c{index}", "type": "function", "function": {"name": name, "arguments": f'{{"n": {index}}}'}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{index}", "content": result})
    return {**metadata, "traj": [*messages, {"role": "assistant", "content": "Done."}]}


def build_sold_out_call(number, name="book"):
    return name, f"Error: ferry FX{number} is sold out on 2026-05-{number + 10}"


def store_trials(*trials, **options):
    result = imports.import_files([InputFile("trials.json", json.dumps(trials).encode())], **options)
    assert len(result.transcripts) == len(trials)
    return [imported.transcript for imported in result.transcripts]


def patch_attributes(transcript, attributes):
    return Client().patch(get_api_url(transcript), {"attributes": attributes}, content_type="application/json")


def fetch_attributes(transcript):
    return fetch_response(get_api_url(transcript)).json()["attributes"]


def fetch_values(key, **query):
    return [attributes.get(key) for attributes in fetch_column("attributes", LIST_URL, **query)]


def fetch_csv_rows(**query):
    text = fetch_response(f"{API}export/csv/", **query).getvalue().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def trials(db):
    return store_trials(
        build_trial([("search", "[]"), build_sold_out_call(1), build_sold_out_call(2)], task=10, reward=0.0, run="a"),
        build_trial([("search", "[]")], task=10, reward=1.0, run="b"),
        build_trial([build_sold_out_call(3, "rebook"), ("book", "Error: card declined")], task=9, reward=0, run="c"),
        build_trial([("search", "[]")], task="extra", run="d"),
    )


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("reward<1", "ca"),
        ("reward=0.0", "ca"),
        ("reward!=0", "b"),
        ("task>9", "ba"),
        (" task <= 9 ", "c"),
        ("task=extra", "d"),
        ("task!=10", "dc"),
        ("reward=", "d"),
        ("reward!=", "cba"),
        (["task=10", "reward>=1"], "b"),
    ],
)
def test_conditions_compare_numbers_as_numbers(trials, where, expected):
    assert "".join(fetch_values("run", where=where)) == expected


def test_large_integers_are_equal_only_if_every_digit_is(db):
    store_trials(build_trial(seed=2**60), build_trial(seed=2**60 + 1))
    assert fetch_values("seed", where=f"seed={2**60 + 1}") == [2**60 + 1]


@pytest.mark.parametrize(
    "path",
    [
        "transcripts/?where=reward",
        "transcripts/?where=reward<high",
        "transcripts/?where=a=%00",
        "transcripts/?ordering=attributes.",
        "transcripts/?ordering=reward",
        "groups/",
        "groups/?by=a=b",
        "contrast/",
        "contrast/?split=<1",
        "calls/?status=completed",
        "calls/?error=%00",
        "export/csv/?redact=true",
    ],
)
def test_invalid_parameters_are_rejected(api, path):
    assert api.get(API + path).status_code == 400


def test_missing_values_are_ordered_last_in_both_directions(trials):
    assert fetch_values("task", ordering="attributes.task", page_size=1) == [9, 10, 10, "extra"]
    assert fetch_values("run", ordering="-attributes.reward") == ["b", "c", "a", "d"]
    for ordering in ("cost", "-duration", "updated"):
        assert len(fetch_results(LIST_URL, ordering=ordering)) == 4


def test_groups_average_only_the_transcripts_that_have_the_metric(trials):
    rows = fetch_results(f"{API}groups/", by="task", metric="reward", page_size=2)
    columns = [(row["value"], row["transcripts"], row["mean"], row["passed"], row["failed_calls"]) for row in rows]
    assert columns == [(9, 1, 0, 0, 2), (10, 2, 0.5, 1, 2), ("extra", 1, None, None, 0)]
    assert (rows[1]["passing"], rows[1]["failing"]) == (trials[1].public_id, trials[0].public_id)
    assert fetch_column("transcripts", f"{API}groups/", by="reward", ordering="attributes.task") == [2, 1, 1]


def test_groups_by_tag_day_and_model(trials):
    annotations.add_tags(trials[:2], ["x", "y"])
    rows = fetch_results(f"{API}groups/", by="tag", metric="reward")
    assert [(row["value"], row["calls"], row["mean"]) for row in rows] == [("x", 4, 0.5), ("y", 4, 0.5), (None, 3, 0)]
    assert fetch_column("value", f"{API}groups/", by="day") == [trials[0].date.date().isoformat()]
    assert fetch_column("value", f"{API}groups/", by="model") == [None]


def test_usage_labels_a_cost_that_omits_transcripts(trials):
    Transcript.objects.update(model="m", tokens=5)
    Transcript.objects.filter(pk=trials[0].pk).update(cost=0.25)
    (row,) = fetch_results(f"{API}usage/")
    assert (row["model"], row["tokens"], row["cost"], row["cost_partial"]) == ("m", 20, 0.25, True)


def test_an_error_group_leads_to_its_transcripts_and_calls(trials):
    first, *rest = fetch_results(f"{API}errors/")
    assert (first["tool"], first["pattern"], first["calls"], first["transcripts"]) == ("book", SOLD_OUT, 2, 1)
    assert first["example"] == {"transcript": trials[0].public_id, "position": 5, "message": build_sold_out_call(2)[1]}
    assert len(rest) == 2
    assert fetch_values("run", error=SOLD_OUT) == ["c", "a"]
    assert fetch_values("run", error=SOLD_OUT, failed_tool="book") == ["a"]
    assert fetch_column("position", f"{API}calls/", error=SOLD_OUT, name="book") == [3, 5]


def test_calls_are_paged_without_gaps_or_repeats(trials):
    rows = fetch_results(f"{API}calls/", page_size=2)
    expected = [(row.public_id, {"n": index}) for row in reversed(trials) for index in range(row.call_count)]
    assert [(row["transcript"], row["arguments"]) for row in rows] == expected
    assert fetch_column("name", f"{API}calls/", status="error", where="task=9") == ["rebook", "book"]


def test_findings_are_listed_and_filter_transcripts(trials, add):
    candidate = {"content": {"role": "model", "parts": [{"text": "cut"}]}, "finishReason": "MAX_TOKENS"}
    truncated = add({"candidates": [candidate]})
    assert fetch_column("transcript", f"{API}findings/", finding="truncated") == [truncated.public_id]
    assert fetch_column("id", LIST_URL, finding="truncated") == [truncated.public_id]


@pytest.mark.parametrize("max_listed_keys", [0, 100])
def test_contrast_counts_each_transcript_once_and_excludes_unscored_ones(trials, monkeypatch, max_listed_keys):
    monkeypatch.setattr(contrast, "_MAX_LISTED_KEYS", max_listed_keys)
    rows = {row["name"]: row for row in fetch_results(f"{API}contrast/", split="reward<1")}
    columns = ("selected", "selected_total", "others", "others_total", "supported")
    assert [rows[SOLD_OUT][column] for column in columns] == [2, 2, 0, 1, False]
    assert [rows["search"][column] for column in columns] == [1, 2, 1, 1, False]
    assert fetch_column("name", f"{API}contrast/", split="run=b", where="reward!=0") == ["search"]


def test_contrast_ranks_a_frequent_difference_above_a_rare_one(db):
    failed = [build_trial([("common", "1")] * (n < 16) + [("rare", "1")] * (n < 2), reward=0, n=n) for n in range(20)]
    store_trials(*failed, *(build_trial([("common", "1")] * (n < 4), reward=1, n=n) for n in range(20)))
    rows = fetch_results(f"{API}contrast/", split="reward<1")
    assert [(row["name"], row["supported"]) for row in rows] == [("common", True), ("rare", False)]


def test_an_upload_sets_typed_attributes(api):
    url = f"{LIST_URL}?attribute=seed=3&attribute=version=1.10&attribute=query=a=b"
    response = api.post(url, json.dumps(build_trial(task=1)), content_type="application/json")
    assert response.json()["transcripts"][0]["attributes"] == {"task": 1, "seed": 3, "version": "1.10", "query": "a=b"}
    assert api.post(f"{LIST_URL}?attribute=seed", "{}", content_type="application/json").status_code == 400


def test_the_import_command_sets_attributes(db, tmp_path):
    (path := tmp_path / "trial.json").write_text(json.dumps(build_trial()))
    call_command("import", str(path), "--attribute", "prompt=v2", stdout=io.StringIO(), stderr=io.StringIO())
    assert fetch_values("prompt") == ["v2"]
    with pytest.raises(CommandError, match="KEY=VALUE"):
        call_command("import", str(path), "--attribute", "prompt")


@pytest.mark.parametrize(
    "invalid",
    [{"a": [1]}, {"a": "x" * 201}, {"a<b": 1}, {"": 1}, {"a": 10**200}, {f"k{n}": n for n in range(MAX_ATTRIBUTES)}],
)
def test_an_invalid_change_sets_nothing(trials, invalid):
    assert patch_attributes(trials[1], {"valid": 1} | invalid).status_code == 400
    assert "valid" not in fetch_attributes(trials[1])


def test_changes_survive_a_rebuild_and_a_content_export(trials, add):
    expected = {"task": 10, "reward": 0.5, "label": "fail"}
    assert patch_attributes(trials[0], {"reward": 0.5, "run": None, "label": "fail"}).json()["attributes"] == expected
    Transcript.objects.update(version=0)
    rebuild.rebuild_transcripts(Transcript.objects.all())
    assert not Transcript.objects.filter(version=0).exists()
    assert fetch_attributes(trials[0]) == expected
    exported = fetch_export(trials[0], "content")
    writer.delete_transcripts(Transcript.objects.all())
    assert fetch_attributes(add(exported)) == expected


def test_the_parts_of_a_split_inherit_attributes(trials):
    set_attributes(trials[:1], {"label": "pass"})
    annotations.copy_annotations(Transcript.objects.get(pk=trials[0].pk), trials[1:2])
    assert fetch_values("run", where="label=pass") == ["b", "a"]


def test_a_redacted_copy_has_redacted_attributes(db):
    (row,) = store_trials(build_trial(customer="ana@corp-mail.org"), attributes={"contact": "bo@corp-mail.org"})
    row.refresh_from_db()
    copy = imports.store_copy(downloads.load_for_export(row, downloads.ExportOptions(redact=True)), row)
    set_attributes([copy], {"missed": "cy@corp-mail.org"})
    Transcript.objects.filter(pk=copy.pk).update(rules_version=0)
    masking.apply_current_rules()
    copy.refresh_from_db()
    assert copy.get_attributes().keys() == {"customer", "contact", "missed"}
    assert "corp-mail" not in f"{copy.get_attributes()} {copy.attribute_overrides} {copy.header}"


def test_notes_are_searched_by_normalized_words(trials):
    trials[1].notes.create(text="Überfahrt was double-booked")
    assert fetch_values("run", q="uberfahrt BOOKED") == ["b"]
    assert fetch_values("run", q="uberfahr") == fetch_values("run", q="uberfahrt", role="user") == []


def test_csv_cells_stay_text(trials):
    set_attributes(trials[:1], {"cause": "=1+1", "code": "007", "seed": 2**60, "delta": -2})
    trials[0].notes.create(text="@first\nsecond")
    (row,) = fetch_csv_rows(where="run=a")
    cells = [row[f"attributes.{key}"] for key in ("cause", "code", "seed", "delta")]
    assert cells == ["'=1+1", "'007", f"'{2**60}", "-2"]
    assert (row["notes"], row["failed_calls"]) == ("'@first\nsecond", "2")
    assert row["url"].endswith(trials[0].get_absolute_url())
    assert [row["attributes.run"] for row in fetch_csv_rows(ordering="attributes.task")] == list("cabd")


@pytest.mark.parametrize(
    "path", ["attributes/", "groups/?by=run", "usage/", "errors/", "contrast/?split=reward<1", "calls/", "export/csv/"]
)
def test_only_visible_transcripts_are_counted(db, monkeypatch, path):
    monkeypatch.setattr(contrast, "_MAX_LISTED_KEYS", -1)
    client = create_session_client(create_account("reader"))
    empty_body = client.get(API + path).getvalue()
    (row,) = store_trials(build_trial([build_sold_out_call(1)], run="a", reward=0), owner=create_account("owner"))
    assert client.get(API + path).getvalue() == empty_body
    Transcript.objects.update(is_shared=True)
    assert client.get(API + path).getvalue() != empty_body
    assert client.patch(get_api_url(row), {"attributes": {"a": 1}}, content_type="application/json").status_code == 404
