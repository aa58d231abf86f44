"""The tables that `backup` and `restore` cover."""

from django.apps import apps
from django.contrib.auth.models import User

from transcripts.models import Library, WatchedFile
from transcripts.services.backups import Table
from viewer.models import ApiToken, Link


def get_backup_tables() -> list[Table]:
    """All but sessions, failed logins, caches (the search index, `WatchedFile`) and `Library` (the storage prefix)."""
    models = apps.get_app_config("transcripts").get_models()
    return [
        User,
        *(model for model in models if model._meta.managed and model not in (Library, WatchedFile)),
        ApiToken,
        Link,
    ]
