"""The JSON serialization of Gemini's `Content` union, used by the database and the `content` export."""
