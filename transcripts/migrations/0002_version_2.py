import secrets
from functools import partial
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

generate_public_id = partial(secrets.token_hex, 12)


def convert_originals(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Make each uploaded file a source of one uncompressed segment, without touching its blob.

    The rebuild reads the files later, and fills in each source's `head` and `is_joined` and each origin's `fragments`.
    """
    source_model, origin_model = (apps.get_model("transcripts", name) for name in ("Source", "Origin"))
    reference_model: Any = apps.get_model("transcripts", "BlobReference")
    originals = reference_model.objects.filter(is_original=True, source=None).order_by("pk")
    sources: dict[tuple[int | None, str, str], Any] = {}
    origins = []
    columns = "transcript", "transcript__owner", "transcript__upload", "digest", "size", "name"
    for key, owner, upload, digest, size, name in originals.values_list(*columns):
        source = sources.setdefault((owner, upload, digest), source_model(owner_id=owner, digest=digest, size=size))
        origins.append(origin_model(transcript_id=key, source_id=source.pk, name=name, upload_index=0, fragments=[0]))
    originals.delete()
    source_model.objects.bulk_create(sources.values(), batch_size=1000)
    origin_model.objects.bulk_create(origins, batch_size=1000)
    segments = [
        reference_model(source_id=source.pk, digest=source.digest, size=source.size, is_original=True)
        for source in sources.values()
    ]
    reference_model.objects.bulk_create(segments, batch_size=1000)
    apps.get_model("transcripts", "Transcript").objects.exclude(copy_of=None).update(is_redacted=True)
    apps.get_model("transcripts", "Transcript").objects.update(updated_at=models.F("imported_at"))
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # a table with deferred checks cannot be altered


class Migration(migrations.Migration):
    dependencies = [("transcripts", "0001_initial"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    # The tables keep their names, which the FTS5 index (`content=`) and existing backups refer to.
    operations = [
        migrations.AlterModelTable("Passage", "transcripts_passage"),
        migrations.AlterModelTable("Posting", "transcripts_posting"),
        migrations.AlterModelTable("FileUse", "transcripts_fileuse"),
        migrations.RenameModel("Passage", "SearchDocument"),
        migrations.RenameModel("Posting", "SearchIndexEntry"),
        migrations.RenameModel("FileUse", "BlobReference"),
        migrations.CreateModel(
            name="Exchange",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField(help_text="Of the response's first block.", null=True)),
                ("cost", models.FloatField(help_text="Its share of the transcript's estimate.", null=True)),
                (
                    "began",
                    models.FloatField(help_text="In Unix time: recorded, or inferred from message times.", null=True),
                ),
                ("ended", models.FloatField(null=True)),
                (
                    "details",
                    models.TextField(help_text="JSON: the exchange of the `content` export, without its bodies."),
                ),
                (
                    "base_number",
                    models.PositiveIntegerField(
                        help_text="The last exchange whose request is stored whole.", null=True
                    ),
                ),
                (
                    "request",
                    models.TextField(
                        blank=True, help_text="Compressed JSON: a whole request, or a patch to the one before."
                    ),
                ),
                ("response", models.TextField(blank=True, help_text="Compressed JSON.")),
            ],
            options={
                "indexes": [models.Index(fields=["position", "id"], name="exchange_by_position")],
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="IdentityKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(db_index=True, max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.TextField(
                        blank=True, help_text="The file's name. Equal files with different names share a source."
                    ),
                ),
                (
                    "upload_index",
                    models.BigIntegerField(help_text="Orders uploads, and is equal for files that came together."),
                ),
                ("fragments", models.JSONField(help_text="Their indexes in the source.")),
                ("is_deleted", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=generate_public_id,
                        max_length=24,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("is_joined", models.BooleanField(default=False, help_text="Whether it was imported with `join`.")),
                (
                    "key",
                    models.CharField(
                        blank=True, db_index=True, help_text="A hash of the key that appends use.", max_length=64
                    ),
                ),
                (
                    "head",
                    models.CharField(
                        blank=True, db_index=True, help_text="Stays the same when a log grows.", max_length=64
                    ),
                ),
                (
                    "digest",
                    models.CharField(db_index=True, help_text="Of its bytes, decompressed.", max_length=64),
                ),
                ("size", models.PositiveBigIntegerField(help_text="In bytes, decompressed.")),
                (
                    "is_erased",
                    models.BooleanField(
                        default=False, help_text="Its transcripts were deleted, so only hashes remain."
                    ),
                ),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="transcript",
            name="stored_once_for_each_owner",
        ),
        migrations.AddField(
            model_name="blobreference",
            name="is_compressed",
            field=models.BooleanField(default=False, help_text="Whether the blob is a Zstandard frame."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="exchange_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="transcript",
            name="is_cost_partial",
            field=models.BooleanField(default=False, help_text="Whether `cost` leaves out unpriced requests."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="is_redacted",
            field=models.BooleanField(default=False, help_text="Whether it is a copy whose secrets were replaced."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="revision",
            field=models.PositiveIntegerField(default=0, help_text="Incremented whenever its content is written."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="rules_version",
            field=models.PositiveIntegerField(db_index=True, default=0, help_text="Of masking and redaction."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="summary",
            field=models.JSONField(default=dict, help_text="The run's times and the files that it changed."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="updated_at",
            field=models.DateTimeField(default=django.utils.timezone.now, help_text="When an import last changed it."),
        ),
        migrations.AddField(
            model_name="transcript",
            name="version",
            field=models.PositiveIntegerField(db_index=True, default=0, help_text="Of the parser and analysis."),
        ),
        migrations.AlterField(
            model_name="blobreference",
            name="size",
            field=models.PositiveBigIntegerField(help_text="In bytes, before compression."),
        ),
        migrations.AlterField(
            model_name="blobreference",
            name="transcript",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="files",
                to="transcripts.transcript",
            ),
        ),
        migrations.AlterField(
            model_name="block",
            name="links",
            field=models.JSONField(help_text="A call's `results`, timing and inference flags; a result's `call`."),
        ),
        migrations.AlterField(
            model_name="transcript",
            name="copy_of",
            field=models.ForeignKey(
                help_text="Set on the copy that a link shows.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="copies",
                to="transcripts.transcript",
            ),
        ),
        migrations.AlterField(
            model_name="transcript",
            name="fingerprint",
            field=models.CharField(help_text="A hash of its content; in version 0, of its fragments.", max_length=64),
        ),
        migrations.AlterField(
            model_name="transcript",
            name="log_key",
            field=models.CharField(blank=True, help_text="In version 0, a hash that includes `join`.", max_length=64),
        ),
        migrations.AddField(
            model_name="identitykey",
            name="transcript",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="transcripts.transcript",
            ),
        ),
        migrations.AddField(
            model_name="origin",
            name="transcript",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="origins",
                to="transcripts.transcript",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sources",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="origin",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="origins", to="transcripts.source"
            ),
        ),
        migrations.AddField(
            model_name="blobreference",
            name="source",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="segments", to="transcripts.source"
            ),
        ),
        migrations.CreateModel(
            name="WatchedFile",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A hash of its path and its owner's name.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "signature",
                    models.CharField(
                        help_text="Its size and modification time, and the parser's version.", max_length=100
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TraceRoute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(db_index=True, help_text="Of the trace id or the conversation id.", max_length=64),
                ),
                (
                    "source_key",
                    models.CharField(blank=True, help_text="The key for appends, once it is known.", max_length=64),
                ),
                ("pending", models.TextField(blank=True, help_text="JSON Lines that are not in the source yet.")),
                ("pending_size", models.PositiveIntegerField(default=0)),
                ("updated_at", models.DateTimeField(db_index=True)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="transcript",
            name="attribute_overrides",
            field=models.TextField(default="{}", help_text="JSON: the attributes that users set or removed."),
        ),
        migrations.CreateModel(
            name="Attribute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=120)),
                ("json", models.TextField(help_text="The value, with its type.")),
                ("text", models.CharField(help_text="Equal for equal values.", max_length=200)),
                ("number", models.FloatField(help_text="Set if the value is a number or a verdict.", null=True)),
                (
                    "transcript",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attributes",
                        to="transcripts.transcript",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "indexes": [models.Index(fields=["key", "transcript", "number", "text"], name="attribute_by_key")],
                "constraints": [models.UniqueConstraint(fields=("transcript", "key"), name="one_value_per_key")],
            },
        ),
        migrations.CreateModel(
            name="FailedCall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("tool", models.CharField(max_length=200)),
                (
                    "pattern",
                    models.CharField(help_text="The error message, with its variable parts masked.", max_length=250),
                ),
                (
                    "transcript",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failed_calls",
                        to="transcripts.transcript",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["transcript", "position"], name="failed_call_by_transcript"),
                    models.Index(fields=["pattern", "tool", "transcript", "position"], name="failed_call_by_pattern"),
                ],
            },
        ),
        migrations.AlterField(model_name="tooluse", name="name", field=models.CharField(max_length=200)),
        migrations.AddIndex("tooluse", models.Index(fields=["name", "transcript", "errors"], name="tool_use_by_name")),
        migrations.AddIndex("finding", models.Index(fields=["check_name", "transcript"], name="finding_by_check")),
        migrations.AddIndex("transcript", models.Index(fields=["owner", "copy_of"], name="transcript_by_owner")),
        migrations.AddIndex(
            "transcript",
            models.Index(fields=["owner", "copy_of", "updated_at", "id", "revision"], name="transcript_by_update"),
        ),
        migrations.RunPython(convert_originals, migrations.RunPython.noop),
        migrations.RemoveField("BlobReference", "name"),
        migrations.RemoveField("BlobReference", "is_original"),
    ]
