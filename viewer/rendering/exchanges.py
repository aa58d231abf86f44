"""The display values of an exchange."""

from dataclasses import dataclass
from functools import cached_property

from transcripts.analysis.timing import get_duration_ms
from transcripts.content.exchanges import Exchange
from transcripts.models import Exchange as ExchangeRow


@dataclass
class ExchangeViewModel:
    row: ExchangeRow

    @cached_property
    def details(self) -> Exchange:
        return self.row.parsed_details

    @property
    def index(self) -> int:
        return self.row.number

    @property
    def seconds(self) -> float | None:
        if (duration := get_duration_ms(self.details)) is not None:
            return duration / 1000
        return None if self.row.began is None or self.row.ended is None else self.row.ended - self.row.began

    @property
    def is_duration_inferred(self) -> bool:
        return get_duration_ms(self.details) is None

    @property
    def first_token_seconds(self) -> float | None:
        return self.details.first_token_ms and self.details.first_token_ms / 1000

    @property
    def has_failed(self) -> bool:
        return bool(self.details.error) or (self.details.status_code or 0) >= 400

    @property
    def input_tokens(self) -> int:
        return usage.input + usage.tool_use if (usage := self.details.usage) else 0

    @property
    def output_tokens(self) -> int:
        """Includes thought tokens."""
        return usage.output + usage.thought if (usage := self.details.usage) else 0

    @property
    def cached_percent(self) -> int:
        """Rounded down, so that 100 means all."""
        usage = self.details.usage
        return 100 * min(usage.cached, usage.input) // usage.input if usage and usage.input > 0 else 0
