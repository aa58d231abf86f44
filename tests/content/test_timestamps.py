from datetime import UTC, datetime

import pytest

from transcripts.content.timestamps import parse_time

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "value", ["2026-03-01T12:00:00Z", "2026-03-01 13:00:00+01:00", "2026-03-01T12:00", 1772366400, 1772366400000.0]
)
def test_a_time_is_parsed_in_every_notation(value):
    assert parse_time(value) == NOON


@pytest.mark.parametrize("value", ["soon", "0001-01-01T00:00+05:00", float("nan"), float("inf"), 10**400, True, {}])
def test_an_invalid_time_gives_none(value):
    assert parse_time(value) is None
