"""Importing from the command line, for `import` and `serve`."""

from argparse import ArgumentTypeError
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from transcripts.content.attributes import AttributeChanges, AttributeValue, InvalidAttributeError, parse_assignment
from transcripts.content.formatting import format_count
from transcripts.services.imports import ImportResult, import_files
from viewer.management.input_files import InputBatches
from viewer.management.terminal import escape_unprintable


@dataclass
class ImportSummary:
    urls: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        details = "".join(f", {count:,} {label}" for label, count in self.counts.items() if count and label != "new")
        return f"{format_count(self.counts['new'], 'transcript')} imported{details}."


def get_user_by_name(name: str) -> User:
    if user := User.objects.filter(username=escape_unprintable(name)).first():
        return user
    raise CommandError(f"There is no account named {escape_unprintable(name)}. `turnview user list` shows them.")


def add_parsing_options(parser: CommandParser) -> None:
    parser.add_argument("--join", action="store_true", help="make all the files one conversation")
    parser.add_argument("--strict", action="store_true", help="refuse a file that has any warning")


def add_annotation_options(parser: CommandParser) -> None:
    """The value of the option `attribute` is a list of key-value pairs."""
    parser.add_argument("--tag", action="append", default=[], help="tag the transcripts; can be repeated")
    help_text = "set an attribute on the transcripts; can be repeated"
    parser.add_argument(
        "--attribute", action="append", default=[], type=_parse_attribute, metavar="KEY=VALUE", help=help_text
    )


def _parse_attribute(text: str) -> tuple[str, AttributeValue]:
    try:
        return parse_assignment(text)
    except InvalidAttributeError as error:
        raise ArgumentTypeError(str(error)) from None


def import_paths(
    command: BaseCommand,
    batches: InputBatches,
    username: str | None,
    *,
    tags: Sequence[str] = (),
    attributes: AttributeChanges | None = None,
    strict: bool = False,
) -> ImportSummary:
    owner, summary = resolve_owner(username), ImportSummary()
    for files in batches:
        is_named = not all(file.from_directory for file in files)
        result = import_files(
            files,
            owner,
            tags=tags,
            attributes=attributes,
            join=batches.join,
            strict=strict,
            restore_deleted=is_named,
            limit_total_size=False,
        )
        _report_result(command, result, summary)
    _report_result(command, ImportResult(errors=batches.errors, skipped=batches.skipped), summary)
    return summary


def resolve_owner(name: str | None) -> User | None:
    if name is not None:
        return get_user_by_name(name)
    if User.objects.count() > 1:
        raise CommandError("There are several accounts. Say whose these are with --user NAME.")
    return User.objects.first()


def _report_result(command: BaseCommand, result: ImportResult, summary: ImportSummary) -> None:
    with tqdm.external_write_mode():
        for imported in result.transcripts:
            state = "duplicate" if imported.duplicate else "updated" if imported.updated else "new"
            title = escape_unprintable(imported.transcript.title)
            command.stdout.write(f"{imported.transcript.public_id}  {state:9}  {title}")
            summary.urls.append(imported.transcript.get_absolute_url())
            summary.counts[state] += 1
        for warning in result.warnings:
            location = ": ".join(filter(None, (warning.file, warning.where)))
            command.stderr.write(escape_unprintable(f"warning: {location}: {warning.message}"), command.style.WARNING)
        for error in result.errors:
            command.stderr.write(escape_unprintable(f"error: {error.file}: {error.message}"))
    summary.counts["not restored, as they were deleted"] += result.deleted_count
    summary.counts.update({"failed": len(result.errors), "skipped as not transcripts": len(result.skipped)})
