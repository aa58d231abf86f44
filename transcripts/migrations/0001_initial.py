import secrets
from functools import partial

import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

generate_public_id = partial(secrets.token_hex, 12)

CREATE_INDEX_SQL = {
    "sqlite": [
        "CREATE VIRTUAL TABLE transcripts_posting USING fts5(text, content=transcripts_passage, content_rowid=id,"
        " tokenize=ascii, columnsize=0)",
        f"INSERT INTO transcripts_posting(transcripts_posting, rank) VALUES ('hashsize', {64 * 2**20})",
        # With the default of 4, merging takes a quarter of the indexing time.
        "INSERT INTO transcripts_posting(transcripts_posting, rank) VALUES ('automerge', 12)",
    ],
    # An array of distinct words has none of a tsvector's limits on size and positions.
    "postgresql": [
        'CREATE TABLE transcripts_posting (rowid bigint PRIMARY KEY, text text[] COLLATE "C" NOT NULL)',
        "CREATE INDEX ON transcripts_posting USING gin (text)",
        # The planner assumes that a word missing from the statistics is in 1 row of 200, and then skips the index.
        "ALTER TABLE transcripts_posting ALTER text SET STATISTICS 1000",
    ],
}


def create_index(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE_INDEX_SQL[editor.connection.vendor]:
        editor.execute(statement)


def drop_index(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("DROP TABLE transcripts_posting")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Posting",
            fields=[
                ("id", models.BigIntegerField(db_column="rowid", primary_key=True, serialize=False)),
                ("text", models.TextField()),
            ],
            options={
                "managed": False,
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("message_number", models.PositiveIntegerField()),
                ("turn_number", models.PositiveIntegerField()),
                ("role", models.CharField(max_length=6)),
                ("kind", models.CharField(max_length=10)),
                (
                    "category",
                    models.CharField(
                        choices=[
                            ("prompt", "Prompts"),
                            ("answer", "Answers"),
                            ("thought", "Thoughts"),
                            ("call", "Calls"),
                            ("error", "Errors"),
                            ("media", "Media"),
                            ("other", "Other"),
                            ("in_card", "A result, shown in its call's card"),
                            ("moved", "A result far from its card, which leaves a link"),
                        ],
                        max_length=7,
                    ),
                ),
                ("size", models.PositiveBigIntegerField(help_text="In bytes, of a result or of a call's results.")),
                ("name", models.TextField(blank=True, help_text="The tool of a call or a result.")),
                ("status", models.CharField(blank=True, max_length=10)),
                ("batch", models.PositiveIntegerField(help_text="Shared by calls that were made in parallel.")),
                ("summary", models.TextField(blank=True)),
                ("outcome", models.TextField(blank=True, help_text="Why a call failed.")),
                (
                    "links",
                    models.JSONField(
                        help_text="A call's `results`, `inferred`, `parallel`, `seconds`, `time`; a result's `call`."
                    ),
                ),
                ("is_verbatim", models.BooleanField(help_text="Whether the body can be exported unchanged.")),
                (
                    "blobs",
                    models.TextField(blank=True, help_text="JSON: the blob metadata of each media block in the body."),
                ),
                ("preview", models.TextField(blank=True, help_text="The start of a large body, in the same shape.")),
                ("body", models.TextField(help_text="JSON: the serialized `Content` union, without media bytes.")),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Library",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(default=generate_public_id, max_length=24)),
                (
                    "last_key",
                    models.PositiveIntegerField(default=0, help_text="The highest transcript key ever allocated."),
                ),
            ],
            options={
                "verbose_name_plural": "libraries",
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("start", models.PositiveIntegerField(help_text="The position of its first block.")),
                (
                    "length",
                    models.PositiveIntegerField(help_text="How many blocks it has; a failed response may have none."),
                ),
                ("details", models.TextField(help_text="JSON: the message header of the `content` export.")),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("text", models.TextField()),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("start", models.PositiveIntegerField(help_text="The position of its first block.")),
                ("summary", models.TextField(blank=True)),
                ("call_count", models.PositiveIntegerField()),
                ("failure_count", models.PositiveIntegerField()),
                ("began", models.FloatField(help_text="When its first timed call started, in Unix time.", null=True)),
                ("ended", models.FloatField(null=True)),
                ("usage", models.JSONField(null=True)),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Transcript",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "public_id",
                    models.CharField(default=generate_public_id, editable=False, max_length=24, unique=True),
                ),
                ("is_shared", models.BooleanField(default=False, help_text="Whether the whole team may read it.")),
                ("is_example", models.BooleanField(default=False)),
                (
                    "fingerprint",
                    models.CharField(help_text="A hash of its source files and its fragments.", max_length=64),
                ),
                (
                    "log_key",
                    models.CharField(
                        blank=True, db_index=True, help_text="Stays the same when its log grows.", max_length=64
                    ),
                ),
                (
                    "upload",
                    models.CharField(
                        blank=True, help_text="Shared by those that were last uploaded together.", max_length=24
                    ),
                ),
                ("title", models.TextField()),
                ("folded_title", models.TextField(help_text="The title, normalized for search.")),
                ("source_format", models.CharField(max_length=200)),
                ("model", models.CharField(blank=True, db_index=True, max_length=200)),
                ("status", models.CharField(blank=True, max_length=200)),
                (
                    "date",
                    models.DateTimeField(
                        db_index=True, help_text="When it began if the file says, else when it was imported."
                    ),
                ),
                ("imported_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("message_count", models.PositiveIntegerField()),
                ("block_count", models.PositiveIntegerField()),
                ("call_count", models.PositiveIntegerField()),
                ("result_count", models.PositiveIntegerField()),
                ("thought_count", models.PositiveIntegerField()),
                ("media_count", models.PositiveIntegerField()),
                ("citation_count", models.PositiveIntegerField()),
                ("failure_count", models.PositiveIntegerField(help_text="Calls that failed.")),
                ("finding_count", models.PositiveIntegerField(help_text="Findings that are errors or warnings.")),
                ("error_count", models.PositiveIntegerField(help_text="Findings that are errors.")),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "cost",
                    models.FloatField(help_text="An estimate in US dollars, at the prices known at import.", null=True),
                ),
                (
                    "copy_of",
                    models.ForeignKey(
                        help_text="Set on what a redacted link shows.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="copies",
                        to="transcripts.transcript",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transcripts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                # The large columns come last: SQLite reads a row only as far as it must.
                ("usage", models.JSONField(null=True)),
                ("warnings", models.JSONField(default=list)),
                (
                    "overview",
                    models.JSONField(
                        default=dict, help_text="The ribbon, the filters' counts and what was not checked."
                    ),
                ),
                ("header", models.TextField(help_text="The `content` export without its turns.")),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="ToolUse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("calls", models.PositiveIntegerField()),
                ("errors", models.PositiveIntegerField()),
                ("result_bytes", models.PositiveBigIntegerField()),
                ("largest_result", models.PositiveBigIntegerField()),
                (
                    "transcript",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_uses",
                        to="transcripts.transcript",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(db_index=True, max_length=60)),
                (
                    "transcript",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="transcripts.transcript",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Reference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "relation",
                    models.CharField(choices=[("own", "Own"), ("parent", "Parent"), ("child", "Child")], max_length=6),
                ),
                (
                    "digest",
                    models.CharField(db_index=True, help_text="Of the id, which may be any string.", max_length=64),
                ),
                ("position", models.PositiveIntegerField(help_text="Of the call that started a child.", null=True)),
                (
                    "transcript",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="references",
                        to="transcripts.transcript",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "position",
                    models.PositiveIntegerField(blank=True, help_text="None for the whole transcript.", null=True),
                ),
                ("text", models.TextField()),
                (
                    "transcript",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notes", to="transcripts.transcript"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("check_name", models.CharField(max_length=40)),
                (
                    "severity",
                    models.CharField(
                        choices=[("error", "Error"), ("warning", "Warning"), ("note", "Note")], max_length=7
                    ),
                ),
                ("position", models.PositiveIntegerField(null=True)),
                ("message", models.TextField()),
                (
                    "transcript",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="transcripts.transcript",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="FileUse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("size", models.PositiveBigIntegerField()),
                ("is_original", models.BooleanField(help_text="An uploaded file, as opposed to media found in one.")),
                ("name", models.TextField(blank=True)),
                (
                    "transcript",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="transcripts.transcript"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddConstraint(
            model_name="transcript",
            constraint=models.UniqueConstraint(
                models.F("fingerprint"),
                django.db.models.functions.comparison.Coalesce("owner", 0),
                name="stored_once_for_each_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(fields=("transcript", "name"), name="tagged_once"),
        ),
        migrations.RunPython(create_index, drop_index),
    ]
