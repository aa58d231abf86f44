from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_migrate, post_save


class ViewerConfig(AppConfig):
    name = "viewer"

    def ready(self) -> None:
        # Not `lazy import`: Django inspects this module before models can load, which would resolve the imports.
        from transcripts.search.index import clear_index_after_flush
        from transcripts.services.ownership import assign_unowned_transcripts

        post_save.connect(assign_unowned_transcripts, settings.AUTH_USER_MODEL)
        post_migrate.connect(clear_index_after_flush, self)
