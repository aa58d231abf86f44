"""Parses the timestamps in transcript files and stored headers."""

from datetime import UTC, datetime

from transcripts.content.types import Json

_MIN_MILLISECOND_TIMESTAMP = 1e11  # the year 5138 in seconds, and 1973 in milliseconds


def parse_time(value: Json) -> datetime | None:
    """Parse ISO 8601 (UTC if it has no offset), or Unix seconds or milliseconds, into UTC. Return None if invalid."""
    try:
        if type(value) is str:
            time = datetime.fromisoformat(value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if type(value) in (int, float) and value > 0:
            return datetime.fromtimestamp(value / 1000 if value >= _MIN_MILLISECOND_TIMESTAMP else value, UTC)
    except ValueError, OverflowError, OSError:
        pass
    return None
