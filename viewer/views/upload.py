"""Imports browser uploads and the bundled examples."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from transcripts.examples import load_example_eval, load_example_files
from viewer import access
from viewer.http.uploads import get_uploaded_files
from viewer.views.context import is_partial
lazy from transcripts.parsing.pipeline import PASTED_FILE_NAME, InputFile
lazy from transcripts.services.imports import ImportedTranscript, ImportResult, import_files


@require_http_methods(["GET", "HEAD", "POST"])
def upload_files(request: HttpRequest) -> HttpResponse:
    files = get_uploaded_files(request)
    if (pasted := request.POST.get("pasted", "")).strip():
        files.append(InputFile(PASTED_FILE_NAME, pasted.encode()))
    if not files:
        return render(request, "library/upload.html")
    result = import_files(files, access.get_owner(request), join="join" in request.POST)
    if len(result.transcripts) == 1 and not (
        result.errors or result.warnings or result.skipped or result.deleted_count
    ):
        return _open_transcript(request, result.transcripts[0])
    template = "library/import_report.html" if is_partial(request) else "library/upload.html"
    return render(request, template, _build_report_context(result))


def _open_transcript(request: HttpRequest, imported: ImportedTranscript) -> HttpResponse:
    if imported.duplicate:
        messages.info(request, "This transcript was already in the library.")
    elif imported.updated:
        messages.info(request, "The upload had more of this transcript, which is now updated.")
    url = imported.transcript.get_absolute_url()
    return HttpResponse(status=204, headers={"Location": url}) if is_partial(request) else redirect(url)


def _build_report_context(result: ImportResult) -> dict[str, object]:
    return {
        "result": result,
        "transcripts": sorted(result.transcripts, key=lambda imported: not imported.transcript.warnings),
        "duplicate_count": sum(imported.duplicate for imported in result.transcripts),
        "updated_count": sum(imported.updated for imported in result.transcripts),
    }


@require_POST
def import_examples(request: HttpRequest) -> HttpResponse:
    import_files([load_example_eval(), *load_example_files()], access.get_owner(request), is_example=True)
    return redirect("library")
