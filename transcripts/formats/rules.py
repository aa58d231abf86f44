"""Names for the providers' request rules, which a format's registry row selects."""

from enum import Flag, auto


class ApiRules(Flag):
    """The groups of provider rules that checks apply to a format's transcripts."""

    NONE = 0
    GEMINI_STEPS = auto()  # the steps and per-request settings of the Interactions API
    GEMINI_CONTENTS = auto()  # the order and grouping of a request's `contents`
    GEMINI_PARTS = auto()  # the signatures and payloads of `Part` objects
    GEMINI_FINISH_REASONS = auto()  # an unknown finish reason is a failure
    GEMINI_CHAT = auto()  # Gemini's OpenAI-compatible endpoint; applies only if the model is Gemini
    OPENAI_MESSAGES = auto()  # the `messages` of a Chat Completions request
    OPENAI_ITEMS = auto()  # the `input` items of a Responses request
    ANTHROPIC_MESSAGES = auto()  # the `messages` of a Messages request
