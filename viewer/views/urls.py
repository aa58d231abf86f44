from django.urls import URLPattern, URLResolver, include, path, register_converter
from django.urls.converters import IntConverter, StringConverter

from viewer.http.url_patterns import POSITION_PATTERN, PUBLIC_ID_PATTERN
from viewer.views import (
    blocks,
    chain,
    compare,
    conversation,
    exchanges,
    findings,
    library,
    media,
    overview,
    review,
    revisions,
    selection,
    suggestions,
    tools,
    triage,
    upload,
)


class PublicIdConverter(StringConverter):
    regex = PUBLIC_ID_PATTERN


class PositionConverter(IntConverter):
    regex = POSITION_PATTERN


register_converter(PublicIdConverter, "public_id")
register_converter(PositionConverter, "position")

_SECTIONS = ("request", "response", "repair")
exchange_patterns: list[URLPattern] = [
    path("", exchanges.show_exchange, name="exchange"),
    *(path(f"{name}/", exchanges.show_exchange, {"section": name}, name=name) for name in _SECTIONS),
    *(path(f"{name}/raw/", exchanges.show_body_text, {"section": name}, name=f"{name}_text") for name in _SECTIONS),
]

transcript_patterns: list[URLPattern | URLResolver] = [
    path("", conversation.show_conversation, name="conversation"),
    path("outline/", conversation.show_outline, name="outline"),
    path("find/", conversation.find_matches, name="find"),
    path("step/", conversation.find_adjacent_position, name="step"),
    path("blocks/<position:position>/", blocks.show_block, name="block"),
    path("blocks/<position:position>/excerpt/", conversation.show_excerpt, name="excerpt"),
    path("blocks/<position:position>/raw/", blocks.show_raw_block, name="raw"),
    path("blocks/<position:position>/source/", exchanges.show_block_source, name="block_source"),
    path("blocks/<position:position>/media/<slug:digest>/<slug:rendition>/", media.serve_media, name="media"),
    path("chain/", chain.show_chain, name="chain"),
    path("findings/", findings.show_findings, name="findings"),
    path("details/", overview.edit_overview, name="details"),
    path("details/attributes/", overview.edit_attribute, name="edit_attribute"),
    path("files/<position:index>/", overview.show_file_changes, name="file_changes"),
    path("exchanges/", exchanges.list_exchanges, name="exchanges"),
    path("exchanges/<position:index>/", include(exchange_patterns)),
]

revision_patterns = [
    path("revision/", revisions.show_library_revision, name="library"),
    path("transcripts/<public_id:public_id>/revision/", revisions.show_transcript_revision, name="transcript"),
]

urlpatterns = [
    path("", library.show_library, name="library"),
    path("facets/", suggestions.list_facets, name="facets"),
    path("selection/", selection.apply_bulk_action, name="selection"),
    path("upload/", upload.upload_files, name="upload"),
    path("examples/", upload.import_examples, name="examples"),
    path("tools/", tools.show_tool_statistics, name="tools"),
    path("groups/", triage.show_groups, name="groups"),
    path("errors/", triage.show_errors, name="errors"),
    path("contrast/", triage.show_contrast, name="contrast"),
    path("usage/", tools.show_usage, name="usage"),
    path("review/<public_id:public_id>/", review.show_review_bar, name="review"),
    path("compare/", compare.show_comparison, name="compare"),
    path("", include((revision_patterns, "revisions"))),
    path("transcripts/<public_id:public_id>/", include(transcript_patterns)),
]
