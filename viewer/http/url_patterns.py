"""Regular expressions for the path parameters that the pages and the API share."""

PUBLIC_ID_PATTERN = "[0-9a-f]{24}"
POSITION_PATTERN = "[0-9]{1,9}"
TRANSCRIPT_PREFIX = f"transcripts/(?P<public_id>{PUBLIC_ID_PATTERN})"
