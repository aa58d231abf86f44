import math

import pytest

from transcripts.content.attributes import MAX_ATTRIBUTES, convert_to_number, extract_attributes, parse_value


def test_scalars_get_dotted_keys_and_other_values_are_omitted():
    omitted = {"list": [1], "null": None, "nan": math.nan, "long": "x" * 201, "huge": 10**400, "bad\0key": 1}
    metadata = {"agent": {"name": "a\0", "k=v": True}, "reward": 0.5, **omitted}
    assert extract_attributes(metadata) == {"reward": 0.5, "agent.name": "a␀", "agent.k_v": True}


def test_top_level_keys_and_scores_are_kept_at_the_limit():
    metadata = {
        "info": {f"key{number}": number for number in range(500)},
        "results": [{"metricName": "match", "score": 0.25}],
        "scores": {"exact": "C"},
        "reward": 1,
    }
    attributes = extract_attributes(metadata)
    assert len(attributes) == MAX_ATTRIBUTES
    assert attributes.items() >= {"reward": 1, "scores.match": 0.25, "scores.exact": "C"}.items()


@pytest.mark.parametrize(
    ("literal", "expected"),
    [("3", 3), ("-0.5", -0.5), ("1.0", 1.0), ("true", True), ("007", "007"), ("1.10", "1.10"), ("nan", "nan")],
)
def test_a_literal_is_typed_only_if_no_character_is_lost(literal, expected):
    assert repr(parse_value(literal)) == repr(expected)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [("label", "Passed", 1), ("ok", "false", 0), ("scores.x", "P", 0.5), ("language", "C", None), ("n", "1e999", None)],
)
def test_verdicts_and_grades_count_as_numbers(key, text, expected):
    assert convert_to_number(key, text) == expected


def test_counts_of_skipped_records_are_not_attributes():
    assert extract_attributes({"bookkeeping": {"hook_success": 1}, "task_success": True}) == {"task_success": True}
