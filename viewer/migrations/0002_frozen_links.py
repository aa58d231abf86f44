import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def classify_links(apps: Apps, schema_editor: object) -> None:
    """An unredacted link is left pending, for `viewer.upgrades` to freeze."""
    links, is_unredacted = apps.get_model("viewer", "Link").objects, models.Q(shown=models.F("transcript"))
    links.filter(is_unredacted).update(accepts_original_id=True)
    links.exclude(is_unredacted).update(is_redacted=True)


def revoke_disabled_accounts(apps: Apps, schema_editor: object) -> None:
    """Release 1.0.0 only suspended these tokens and links, so enabling the account restored them."""
    apps.get_model("viewer", "ApiToken").objects.filter(user__is_active=False).delete()
    apps.get_model("viewer", "Link").objects.filter(transcript__owner__is_active=False).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("viewer", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="apitoken",
            name="submission_id",
            field=models.CharField(blank=True, help_text="Identifies the form that created it.", max_length=32),
        ),
        migrations.AddField(
            model_name="link",
            name="accepts_original_id",
            field=models.BooleanField(
                default=False,
                help_text="Whether the transcript's id addresses the copy. Release 1.0.0 gave out that id.",
            ),
        ),
        migrations.AddField(
            model_name="link",
            name="follows",
            field=models.BooleanField(default=False, help_text="Whether it shows later changes to the transcript."),
        ),
        migrations.AddField(
            model_name="link",
            name="is_redacted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="link",
            name="submission_id",
            field=models.CharField(blank=True, help_text="Identifies the form that created it.", max_length=32),
        ),
        migrations.AddField(
            model_name="loginattempt",
            name="client",
            field=models.CharField(default="", help_text="A network address, or a known browser's id.", max_length=64),
        ),
        migrations.AddField(
            model_name="loginattempt",
            name="is_known_browser",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="link",
            name="shown",
            field=models.ForeignKey(
                help_text="A copy, or the transcript itself if it `follows`.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="transcripts.transcript",
            ),
        ),
        migrations.RunPython(classify_links, migrations.RunPython.noop),
        migrations.RunPython(revoke_disabled_accounts, migrations.RunPython.noop),
    ]
