"""Detects the type of media bytes and converts them for browsers."""
