"""A mutable copy of a request body, with the defects found in it."""

from collections.abc import Sequence
from copy import copy

from msgspec import Struct

from transcripts.analysis.request_rules.originals import OriginalResponses
from transcripts.content.exchanges import Exchange
from transcripts.content.patches import join_pointer
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_string

MAX_DEFECTS = 500  # correcting one can take a pass over the history
PLACEHOLDER_RESULT = "Placeholder: no result was recorded for this call."


class TooManyDefectsError(Exception):
    def __init__(self) -> None:
        super().__init__(f"A request has more defects than the limit of {MAX_DEFECTS}.")


class Defect(Struct, gc=False):
    check: str
    path: str  # a JSON Pointer into the request as it was sent
    problem: str
    remedy: str
    is_fixed: bool
    call_id: str | None  # of the call that it concerns, as sent

    @property
    def message(self) -> str:
        return f"{self.problem} {self.remedy} In the request, it is at `{self.path}`."


class RequestEditor:
    def __init__(self, exchanges: Sequence[Exchange], index: int, model: str | None = None) -> None:
        exchange = exchanges[index]
        self.body: JsonObject = copy(exchange.request)
        self.model = (as_string(self.body.get("model")) or exchange.model or model or "").lower()
        self.error = exchange.error or ""
        self.originals = OriginalResponses(exchanges[:index])
        self.defects: list[Defect] = []
        # By `id()`. Holding each container keeps its id from being reused.
        self._paths: dict[int, tuple[str, Json]] = {id(self.body): ("", self.body)}

    def copy_history(self, key: str) -> list[JsonObject]:
        """Replace `body[key]` with a deep copy and return it. Return [] unless it is a list of objects."""
        value = self.body.get(key)
        if type(value) is not list or any(type(item) is not dict for item in value):
            return []
        history: list[JsonObject] = self._copy_value(value, join_pointer("", key))
        self.body[key] = history
        return history

    def _copy_value(self, value: Json, path: str) -> Json:
        if type(value) is dict:
            value = {key: self._copy_value(item, join_pointer(path, key)) for key, item in value.items()}
        elif type(value) is list:
            value = [self._copy_value(item, f"{path}/{index}") for index, item in enumerate(value)]
        else:
            return value
        self._paths[id(value)] = path, value
        return value

    def get_path(self, container: Json, *keys: str) -> str:
        """Return the original location of `container`, wherever it has moved since, followed by `keys`."""
        return join_pointer(self._paths.get(id(container), ("", None))[0], *keys)

    def report(
        self, check: str, path: str, problem: str, remedy: str, *, is_fixed: bool = True, call_id: str | None = None
    ) -> None:
        if len(self.defects) == MAX_DEFECTS:
            raise TooManyDefectsError
        self.defects.append(Defect(check, path, problem, remedy, is_fixed, call_id))


def remove_items(items: list[JsonObject], removed: Sequence[JsonObject]) -> None:
    """Remove `removed` from `items` in place, by identity: a history can have equal items."""
    if removed_ids := set(map(id, removed)):
        items[:] = [item for item in items if id(item) not in removed_ids]
