"""A transcript's findings page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from transcripts.models import Block
from viewer import access
from viewer.views.context import build_transcript_context


@require_safe
def show_findings(request: HttpRequest, public_id: str) -> HttpResponse:
    transcript = access.get_transcript(request, public_id)
    findings = list(transcript.findings.all())
    keys = [transcript.get_row_key(finding.position) for finding in findings if finding.position is not None]
    blocks: dict[int | None, Block] = {row.position: row for row in Block.objects.filter(pk__in=keys).without_bodies()}
    context = {"findings_with_blocks": [(finding, blocks.get(finding.position)) for finding in findings]}
    return render(request, "transcript/findings.html", build_transcript_context(request, transcript) | context)
