"""Field extractors for providers' built-in tools. The `tools` module describes their contract."""

from collections.abc import Callable

from transcripts.content.types import Json, JsonObject, ToolCall
from viewer.rendering.links import extract_links

_SUGGESTION_KEYS = ("searchSuggestions", "renderedContent")


def extract_fields(value: Json, **types: type) -> JsonObject | None:
    """Return the keys of `value` that have the given `types`, plus `other_fields`; None if no key matches."""
    if not isinstance(value, dict):
        return None
    fields = {key: value[key] for key, expected in types.items() if type(value.get(key)) is expected}
    other_fields = {key: item for key, item in value.items() if key not in fields}
    return fields | {"other_fields": other_fields} if fields else None


def _extract_each_item(value: Json, extract: Callable[[Json], JsonObject | None]) -> list[JsonObject]:
    return [extract(item) or {"other_fields": item} for item in value]


def _extract_items(value: Json, extract: Callable[[Json], JsonObject | None]) -> JsonObject | None:
    return {"results": _extract_each_item(value, extract)} if isinstance(value, list) and value else None


def _extract_strings(value: Json, plural: str, singular: str) -> JsonObject | None:
    if fields := extract_fields(value, **{plural: list}):
        return fields if fields[plural] and all(isinstance(item, str) for item in fields[plural]) else None
    fields = extract_fields(value, **{singular: str})
    return fields and {plural: [fields[singular]], "other_fields": fields["other_fields"]}


def extract_value(value: Json, call: ToolCall | None) -> JsonObject:
    return {"value": value}


def extract_code(value: Json, call: ToolCall | None) -> JsonObject | None:
    fields = extract_fields(value, code=str, language=str)
    return fields if fields and "code" in fields else None


def extract_output(value: Json, call: ToolCall | None) -> JsonObject | None:
    return {"output": value} if isinstance(value, str) and value else None


def extract_queries(value: Json, call: ToolCall | None) -> JsonObject | None:
    return _extract_strings(value, "queries", "query")


def extract_urls(value: Json, call: ToolCall | None) -> JsonObject | None:
    return _extract_strings(value, "urls", "url")


def extract_url_results(value: Json, call: ToolCall | None) -> JsonObject | None:
    return _extract_items(value, lambda item: extract_fields(item, url=str, status=str))


def extract_search_results(value: Json, call: ToolCall | None) -> JsonObject | None:
    types = dict.fromkeys(("url", "title", *_SUGGESTION_KEYS), str)
    if fields := _extract_items(value, lambda item: extract_fields(item, **types)):
        snippets = {item.get(key): None for item in fields["results"] for key in _SUGGESTION_KEYS}
        links = {link.text: link for snippet in snippets if snippet for link in extract_links(snippet)}
        fields["suggestions"] = list(links.values())
    return fields


def extract_passages(value: Json, call: ToolCall | None) -> JsonObject | None:
    return _extract_items(value, lambda item: extract_fields(item, title=str, text=str))


def extract_places(value: Json, call: ToolCall | None) -> JsonObject | None:
    if not isinstance(value, list):
        return None
    places: list[JsonObject] = []
    for item in value:
        if group := extract_fields(item, places=list):
            places += [*_extract_each_item(group["places"], _extract_place), {"other_fields": group["other_fields"]}]
        else:
            places += _extract_each_item([item], _extract_place)
    return {"results": places} if places else None


def _extract_place(value: Json) -> JsonObject | None:
    place = extract_fields(value, name=str, url=str, placeId=str, reviewSnippets=list)
    return place and place | {"reviews": _extract_each_item(place.get("reviewSnippets", []), _extract_review)}


def _extract_review(value: Json) -> JsonObject | None:
    return extract_fields(value, title=str, url=str)
