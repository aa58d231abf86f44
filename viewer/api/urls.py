from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from viewer.api import exchanges, library, parts, transcripts, triage
from viewer.http.url_patterns import TRANSCRIPT_PREFIX

router = SimpleRouter()
router.register("transcripts", transcripts.TranscriptViewSet, "transcript")
router.register(f"{TRANSCRIPT_PREFIX}/blocks", parts.BlockViewSet, "block")
router.register(f"{TRANSCRIPT_PREFIX}/calls", parts.CallViewSet, "call")
router.register(f"{TRANSCRIPT_PREFIX}/findings", parts.FindingViewSet, "finding")
router.register(f"{TRANSCRIPT_PREFIX}/notes", parts.NoteViewSet, "note")
router.register(f"{TRANSCRIPT_PREFIX}/exchanges", exchanges.ExchangeViewSet, "exchange")

v1_patterns = [
    *router.urls,
    re_path(f"^{TRANSCRIPT_PREFIX}/summary/$", exchanges.RunSummaryView.as_view(), name="summary"),
    path("search/", library.SearchView.as_view(), name="search"),
    path("compare/", library.CompareView.as_view(), name="compare"),
    path("tools/", library.ToolsView.as_view(), name="tools"),
    path("export/", library.ExportView.as_view(), name="export"),
    path("export/csv/", triage.CsvExportView.as_view(), name="export-csv"),
    path("attributes/", triage.AttributesView.as_view(), name="attributes"),
    path("groups/", triage.GroupsView.as_view(), name="groups"),
    path("usage/", triage.UsageView.as_view(), name="usage"),
    path("errors/", triage.ErrorsView.as_view(), name="errors"),
    path("contrast/", triage.ContrastView.as_view(), name="contrast"),
    path("calls/", triage.CallsView.as_view(), name="calls"),
    path("findings/", triage.FindingsView.as_view(), name="findings"),
]

app_name = "api"
urlpatterns = [
    path("v1/", include(v1_patterns)),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path(
        "docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema", template_name="api_docs.html"), name="docs"
    ),
]
