"""The format-independent content model and its JSON serialization. Imports nothing from Django."""
