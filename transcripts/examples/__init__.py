"""Synthetic examples: transcripts that cover every block kind, and a small eval whose failures share causes."""

from importlib.resources import files

from transcripts.parsing.files import InputFile

# The library lists the newest import first, so the last file here appears at the top.
_FILE_NAMES = ("coast-trip.json", "checkout-test.json", "bakery-sales.json", "refund-fixed.json", "refund-failing.json")


def load_example_files() -> list[InputFile]:
    """Return the files that hold one conversation each."""
    return [_load_file(name) for name in _FILE_NAMES]


def load_example_eval() -> InputFile:
    """Return four trials of each of six tasks, with rewards."""
    return _load_file("rental-eval.jsonl")


def _load_file(name: str) -> InputFile:
    return InputFile(name, files(__name__).joinpath(name).read_bytes())
