"""The message histories that agent frameworks save."""
