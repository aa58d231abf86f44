"""The rules shared by APIs whose messages nest calls and results in a list of parts."""

from collections.abc import Callable
from itertools import groupby

from transcripts.analysis.request_rules.calls import PlaceholderBuilder, RawCall, add_placeholder
from transcripts.analysis.request_rules.editor import RequestEditor, remove_items
from transcripts.content.types import JsonObject
from transcripts.formats.common.fields import as_list, as_objects


class MessageList:
    """Edits `messages`, in which a message has its parts under `key` and the model has the role `model_role`."""

    def __init__(
        self,
        editor: RequestEditor,
        messages: list[JsonObject],
        key: str,
        model_role: str,
        is_result: Callable[[JsonObject], bool],
    ) -> None:
        self.editor, self.messages, self.key = editor, messages, key
        self.model_role, self.is_result = model_role, is_result

    def get_parts(self, message: JsonObject) -> list[JsonObject]:
        return as_objects(message.get(self.key))

    def is_model(self, message: JsonObject) -> bool:
        return message.get("role") == self.model_role

    def has_results(self, message: JsonObject) -> bool:
        return any(map(self.is_result, self.get_parts(message)))

    def remove_parts(self, parts: list[JsonObject]) -> None:
        """Remove `parts` from their messages, and the messages that this leaves empty."""
        emptied = []
        for message in self.messages if parts else ():
            if own := as_list(message.get(self.key)):
                remove_items(own, parts)
                emptied += [] if own else [message]
        remove_items(self.messages, emptied)

    def split_model_results(self) -> None:
        """Move the results in the model's messages to user messages, keeping the order of all parts."""
        split = []
        for message in self.messages:
            if not (self.is_model(message) and self.has_results(message)):
                split.append(message)
                continue
            for are_results, group in groupby(
                message[self.key], lambda part: type(part) is dict and self.is_result(part)
            ):
                parts = list(group)
                split.append(message | {"role": "user" if are_results else self.model_role, self.key: parts})
                if are_results:
                    problem = f"A tool result is in a message with the role `{self.model_role}`."
                    remedy = "Move it to a `user` message after the call."
                    self.editor.report("bad-order", self.editor.get_path(parts[0]), problem, remedy)
        self.messages[:] = split

    def insert_results(self, after: JsonObject, calls: list[RawCall], build_placeholder: PlaceholderBuilder) -> None:
        """Put a result for each of `calls`, in their order, at the start of the message that follows `after`."""
        results = []
        for call in calls:
            results += [result.item for result in call.results[:1]]
            results += add_placeholder(self.editor, call, build_placeholder)
        if not results:
            return
        index = next(index for index, message in enumerate(self.messages) if message is after) + 1
        target = self.messages[index] if index < len(self.messages) else {}
        if not self.has_results(target):
            self.messages.insert(index, target := {"role": "user", self.key: []})
        # The marker keeps `target` from being removed as empty.
        target[self.key].insert(0, {})
        self.remove_parts(results)
        target[self.key][:1] = results
