"""A growing log is derived in parts: its closed turns once, and then its open turn after each append."""

from msgspec import Struct


class CheckpointError(Exception):
    """A part of a log and the parts before it affect each other, so they must be derived together."""


class Offsets(Struct, frozen=True):
    """The number of items that precede a part."""

    block: int = 0
    message: int = 0
    exchange: int = 0
    turn: int = 0
    batch: int = 0
